#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace ainic {

enum class Severity { error, warning, note };

/// What a rule has to say. The id is stable; the wording may change.
struct Finding {
  std::string id;
  Severity severity = Severity::error;
  std::string message;
  Strings evidence;
  std::string fix;         ///< A command to paste, where there is one.
  bool undecided = false;  ///< The evidence cannot tell, so the verdict cannot be a pass.
};

using Findings = std::vector<Finding>;

void append(Findings& findings, Findings more);
/// Those of one severity keep their order.
Findings worst_first(Findings findings);

enum class Verdict { pass, fail, unknown };

/// A failure outranks what is unknown. `strict` makes warnings fail.
Verdict verdict_of(const Findings& findings, bool strict = false);

int exit_status(Verdict verdict);
const char* name_of(Verdict verdict);
const char* name_of(Severity severity);

}  // namespace ainic
