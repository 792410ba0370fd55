#pragma once

#include <cstdint>

#include "bundle/delivery.h"

namespace ainic {

/// What to do with inner archives whose names say that they hold drivers, firmware, sources or RPMs.
enum class HostArchives : std::uint8_t { leave, open };

/// Adds every Debian package in or below a file or folder, however deep in archives.
void search_for_packages(const std::string& path, HostArchives host_archives, Delivery& found);

}  // namespace ainic
