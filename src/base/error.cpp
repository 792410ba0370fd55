#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace ainic {

Error os_error(std::string_view action) {
  const int code = errno;
  return Error(code == ENOENT ? ErrorKind::not_found : ErrorKind::unusable,
               std::string(action) + ": " + std::generic_category().message(code));
}

}  // namespace ainic
