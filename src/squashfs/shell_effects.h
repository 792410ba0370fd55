#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

namespace ainic::shell {

/// Among variables, it stands for any: a line runs shell code that cannot be seen.
constexpr std::string_view any_variable = "*";

/// What commands may do to the variables, told from their words alone.
struct Effects {
  std::set<std::string, std::less<>> variables;  ///< That they may set or unset.
  std::set<std::string, std::less<>> commands;   ///< That they run, of which some may be functions.

  void add_command(std::span<const std::string_view> words);
  /// An assignment; or, after `export` and its kin, also a bare name.
  void add_operand(std::string_view word, bool is_name_expected);
};

}  // namespace ainic::shell
