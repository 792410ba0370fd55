#include "squashfs/shell_effects.h"

#include <algorithm>

#include "base/shell_words.h"
#include "base/text.h"

namespace ainic::shell {
namespace {

bool turns_on_allexport(std::string_view option) {
  return option == "allexport" || (option.starts_with('-') && contains(option, "a"));
}

bool is_case_pattern(std::string_view word) { return word.ends_with(')') && !contains(word.substr(1), "("); }

bool precedes_command(std::string_view word) {
  return is_assignment(word) || is_case_pattern(word) ||
         is_one_of(word, {"!", "command", "builtin", "time", "while", "until"});
}

}  // namespace

void Effects::add_command(std::span<const std::string_view> words) {
  const bool is_case = !words.empty() && words.front() == "case";
  const auto start = is_case ? std::ranges::find_if(words, is_case_pattern) : words.begin();
  const auto command = std::find_if_not(start, words.end(), precedes_command);
  const std::string_view name = command == words.end() ? "" : *command;
  commands.emplace(name);
  if (is_one_of(name, {".", "source", "eval"}) || (name == "set" && std::ranges::any_of(words, turns_on_allexport))) {
    variables.emplace(any_variable);
  }
  const bool takes_names = is_one_of(name, {"export", "unset", "declare", "typeset", "readonly", "read"});
  for (auto word = words.begin(); word != words.end(); ++word) {
    add_operand(*word, (takes_names && word > command) || (name == "for" && word - command == 1));
  }
}

void Effects::add_operand(std::string_view word, bool is_name_expected) {
  for (auto rest = cut(word, "${").second; !rest.empty(); rest = cut(rest, "${").second) {
    const auto after = rest.substr(name_length(rest));
    if (after.starts_with(":=") || after.starts_with('=')) variables.emplace(rest.substr(0, name_length(rest)));
  }
  if (is_name_expected && (word.starts_with('"') || word.starts_with('\''))) word.remove_prefix(1);
  const std::string_view name = word.substr(0, name_length(word)), after = word.substr(name.size());
  if (is_name_expected && cut(word, "=").first.find_first_of("$`") != std::string_view::npos) {
    variables.emplace(any_variable);  // As in `export $(cat file)`.
  } else if (!name.empty() && (is_name_expected || after.starts_with('=') || after.starts_with("+="))) {
    variables.emplace(name);
  }
}

}  // namespace ainic::shell
