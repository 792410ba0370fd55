#pragma once

#include "base/text.h"

namespace ainic {

/// The first `most` lines, and then one that counts the rest.
inline Strings first_lines(Strings evidence, std::size_t most) {
  if (evidence.size() <= most) return evidence;
  const std::size_t more = evidence.size() - most;
  evidence.resize(most);
  evidence.push_back("and " + std::to_string(more) + " more");
  return evidence;
}

}  // namespace ainic
