#include "report/explanations.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "report/report.h"

namespace ainic {
namespace {

constexpr std::string_view findings_page =
#include "findings.inc"
    ;

}  // namespace

std::vector<FindingEntry> explanations() {
  std::vector<FindingEntry> all;
  std::string topic;
  bool is_in_entry = false;
  for (const auto line : lines(findings_page)) {
    if (line.starts_with("## ")) {
      topic = line.substr(3);
      is_in_entry = false;
    } else if (line.starts_with("### ")) {
      all.push_back({std::string(split(line, "# `").at(0)), topic});
      is_in_entry = true;
    } else if (is_in_entry) {
      all.back().text += fmt::format("{}\n", line);
    }
  }
  for (auto& entry : all) entry.text = std::string(trim(entry.text));
  return all;
}

Report explain(const std::string& id) {
  const auto all = explanations();
  Strings ids;
  std::vector<Strings> rows;
  for (const auto& entry : all) {
    ids.push_back(entry.id);
    rows.push_back({entry.topic, entry.id});
  }
  if (id.empty()) {
    return {.headline = "'ainic explain ID' tells more of any of these",
            .body = render_table(rows),
            .data = {{"ids", ids}},
            .judges = false};
  }
  // As it is printed, or as it is remembered: [ABI_mismatch].
  const auto lower = to_lower(id);
  const auto words = split(lower, "[]-_ ");
  const auto wanted = join({words.begin(), words.end()}, "-");
  const auto found = std::ranges::find(all, wanted, &FindingEntry::id);
  if (found == all.end()) {
    throw Error(fmt::format("there is no finding '{}'; the nearest: {}", id, join(nearest(wanted, ids), ", ")));
  }
  return {.headline = found->id,
          .body = found->text + "\n",
          .data = {{"id", found->id}, {"explanation", found->text}},
          .judges = false};
}

}  // namespace ainic
