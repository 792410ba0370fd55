#include <openssl/crypto.h>

namespace {

// A static OpenSSL would look for its configuration, which can load code, in a folder of the machine that built it.
[[gnu::constructor]] void start_openssl() {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
}

}  // namespace
