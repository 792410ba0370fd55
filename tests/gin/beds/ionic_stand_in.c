// A stand-in for the vendor's libionic, which has both direct verbs. It prints each call.

#include <stdbool.h>
#include <stdio.h>

int ionic_dv_pd_set_udma_mask(void* domain, unsigned char mask) {
  return !domain || printf("udma_mask %d\n", mask) < 0;
}

int ionic_dv_qp_set_gda(void* pair, bool send, bool receive) {
  return !pair || printf("gda %d %d\n", send, receive) < 0;
}
