#pragma once

#include <string>
#include <vector>

namespace ainic {

struct Report;

struct FindingEntry {
  std::string id, topic, text;
};

/// Every finding. docs/findings.md is the table: it is compiled in, so the page and the program cannot differ.
std::vector<FindingEntry> explanations();

/// The answer of `ainic explain`: about one finding, or with no id the list of them.
Report explain(const std::string& id);

}  // namespace ainic
