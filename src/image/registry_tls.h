#pragma once

#include "base/http.h"

namespace ainic {

/// With the authorities and client certificate of the registry's certs.d folders.
HttpClient::Options tls_options(const std::string& registry);

}  // namespace ainic
