#pragma once

#include <filesystem>

#include "base/json_fwd.h"
#include "host/facts.h"

namespace ainic {

/// No snapshot comes near this: one of a host with 8 NICs has about 10 kB.
inline constexpr std::size_t largest_snapshot = 4'000'000;

/// The keys that `ainic host --json` adds to those of every report.
Json snapshot_json(const HostFacts& host);

/// Keys that are missing stay unjudged, and unknown ones are passed over. Throws an Error that names `what` for
/// anything else than a snapshot of a schema that we know.
HostFacts parse_snapshot(std::string_view text, std::string_view what);

/// "-" is standard input. A snapshot that names no host gets the name of its file.
HostFacts read_snapshot(const std::filesystem::path& file);

}  // namespace ainic
