#pragma once

#include <string_view>

namespace ainic {

/// As dpkg orders [EPOCH:]UPSTREAM[-REVISION]. Negative, zero or positive.
int compare_versions(std::string_view left, std::string_view right);

/// As dpkg orders one of those parts. Bundle names are ordered this way, since they have no revision.
int compare_version_part(std::string_view left, std::string_view right);

}  // namespace ainic
