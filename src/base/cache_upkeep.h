#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace ainic {

/// AINIC_CACHE_LIMIT_MB, else 2 GB.
std::uint64_t cache_limit();

/// Marks a file of the cache as in use, so that it is among the last to go.
void note_cache_use(int fd);

/// Removes the files that were used longest ago until the rest fit the limit, and what killed runs have left. It spares
/// those used in the last hour: on a shared file system another node may have them open.
void trim_cache();

struct CacheUsage {
  std::size_t files = 0;
  std::uint64_t bytes = 0;
};

/// By the cache's subfolders.
std::map<std::string, CacheUsage> cache_usage();

void clear_cache();

}  // namespace ainic
