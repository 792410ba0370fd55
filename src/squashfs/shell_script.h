#pragma once

#include <set>
#include <span>

#include "base/process.h"
#include "tree/tree.h"

namespace ainic::shell {

/// Among uncertain variables, it stands for any: a line runs shell code that cannot be seen or followed.
constexpr std::string_view any_variable = "*";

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
  using Names = std::set<std::string, std::less<>>;
  class Branches;

  /// These return whether the command succeeds.
  Truth carry_out(Words words);
  Truth assign(Words words, bool and_export);
  Truth test(const Strings& operands) const;

  /// For a command that was not carried out.
  void doubt_what_is_set_by(Words words);
  void doubt_name_in(std::string_view word, bool is_name_expected);

  std::optional<std::string> expand(std::string_view word);
  void spend(std::uint64_t bytes);

  const Tree& tree_;
  Environment variables_;
  Names exported_, uncertain_, functions_;
  Strings undecided_;
  int depth_ = 0;
  std::uint64_t bytes_handled_ = 0;
};

}  // namespace ainic::shell
