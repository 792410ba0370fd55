#pragma once

#include <map>
#include <set>
#include <span>

#include "base/process.h"
#include "squashfs/shell_effects.h"
#include "tree/tree.h"

namespace ainic::shell {

/// Works out what sourcing scripts of a tree does to the variables. It follows assignments, `export`, `unset`, `.`,
/// and `if`, `&&` and `||` on simple tests. Every other command is noted and left out; none is run.
class ScriptReader {
public:
  ScriptReader(const Tree& tree, Environment inherited);

  void follow(const TreePath& script);

  Environment exported() const;
  /// As "FILE:LINE".
  const Strings& undecided() const { return undecided_; }

  /// The variables that such lines may set, and those that are made from them.
  Strings uncertain() const { return {uncertain_.begin(), uncertain_.end()}; }

private:
  enum class Truth { no, yes, unknown };
  using Words = std::span<const std::string_view>;
  class Branches;

  /// These return whether the command succeeds.
  Truth carry_out(Words words);
  Truth assign(Words words, bool and_export);
  Truth test(const Strings& operands) const;

  /// For a command that was not carried out.
  void doubt_what_is_set_by(Words words);

  std::optional<std::string> expand(std::string_view word);
  void spend(std::uint64_t bytes);

  const Tree& tree_;
  Environment variables_;
  std::set<std::string, std::less<>> exported_, uncertain_;
  std::map<std::string, Effects> functions_;
  Strings undecided_;
  int depth_ = 0;
  std::uint64_t bytes_handled_ = 0;
};

}  // namespace ainic::shell
