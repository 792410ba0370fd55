#include "swap/swap.h"

namespace ainic {

Report swap_bundle(const SwapRequest& request, const HostFacts& host) { return swap_as_layer(request, host); }

}  // namespace ainic
