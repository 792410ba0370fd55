#pragma once

#include <string>
#include <vector>

#include "package/stanza.h"

namespace ainic {

/// "libibverbs1 (>= 34)", as in Depends, Breaks or Provides.
struct Relation {
  std::string name, comparison, version;

  bool allows(std::string_view other_version) const;
  /// By the package's own name or by what it provides.
  bool is_met_by(const Stanza& package) const;
  std::string str() const;
};

/// The choices between the bars of "a | b".
using Alternatives = std::vector<Relation>;

std::vector<Alternatives> parse_relations(std::string_view field);

std::string describe(const Alternatives& alternatives);

/// Whether any relation in the field is met by the package.
bool names_package(std::string_view field, const Stanza& package);

}  // namespace ainic
