#include "base/last_words.h"

#include <algorithm>

#include "base/text.h"

namespace ainic {

std::string last_words(std::string_view text) {
  constexpr std::size_t most_lines = 2, longest_line = 200;
  const auto said = split(text, "\r\n");
  Strings last;
  for (auto line = said.end() - std::min(said.size(), most_lines); line != said.end(); ++line) {
    last.emplace_back(trim(*line).substr(0, longest_line));
  }
  return join(last, "; ");
}

}  // namespace ainic
