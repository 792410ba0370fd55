#include "squashfs/shell_script.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/shell_words.h"

namespace ainic::shell {
namespace {

constexpr int deepest_sourcing = 16;
constexpr std::uint64_t most_bytes_handled = 16'000'000;

}  // namespace

/// The compound commands that are open, and whether the command at hand is reached.
class ScriptReader::Branches {
public:
  /// Takes in the reserved words that start a command, and returns the rest.
  Words enter(Words words, std::string_view joined_by) {
    joined_ = joined_by == ";"    ? Truth::yes
              : joined_by == "&&" ? status_
              : joined_by == "||" ? negated(status_)
                                  : Truth::unknown;
    for (; !words.empty(); words = words.subspan(1)) {
      const std::string_view word = words.front();
      if (word == "if") {
        open(Truth::yes);
      } else if (word == "then") {
        blocks_.back().taken = status_;
      } else if (word == "elif" || word == "else") {
        blocks_.back() = {function(), both(blocks_.back().reached, negated(blocks_.back().taken))};
      } else if (word == "{") {
        open(next_function_ ? Truth::no : Truth::yes);
      } else if (is_one_of(word, {"for", "while", "until", "case"})) {
        open(Truth::unknown);
        break;
      } else if (is_one_of(word, {"fi", "done", "esac", "}"})) {
        if (blocks_.size() > 1) blocks_.pop_back();
        return {};
      } else if (word.ends_with("()") && !is_assignment(word)) {
        next_function_ = cut(word, "(").first;
      } else if (word == "function" || (words.size() > 1 && words[1] == "()")) {
        next_function_ = cut(word == "function" && words.size() > 1 ? words[1] : word, "(").first;
        if (words.size() > 1) words = words.subspan(1);
      } else if (word != "do") {
        break;
      }
    }
    return words;
  }

  Truth reached() const { return both(both(blocks_.back().reached, blocks_.back().taken), both(joined_, goes_on_)); }
  /// The one that is being defined, if any.
  std::string_view function() const { return blocks_.back().function; }
  void may_return() { goes_on_ = Truth::unknown; }
  void set_status(Truth status) { status_ = status; }

  static Truth negated(Truth truth) {
    return truth == Truth::unknown ? truth : truth == Truth::yes ? Truth::no : Truth::yes;
  }

private:
  struct Block {
    std::string_view function;
    Truth reached = Truth::yes, taken = Truth::yes;
  };

  static Truth both(Truth left, Truth right) { return left == Truth::no || right == Truth::yes ? left : right; }

  void open(Truth entered) {
    blocks_.push_back({next_function_.value_or(function()), both(reached(), entered)});
    joined_ = Truth::yes;
    next_function_.reset();
  }

  std::vector<Block> blocks_{1};
  Truth status_ = Truth::yes, joined_ = Truth::yes, goes_on_ = Truth::yes;
  std::optional<std::string_view> next_function_;
};

ScriptReader::ScriptReader(const Tree& tree, Environment inherited) : tree_(tree), variables_(std::move(inherited)) {
  for (const auto& [name, value] : variables_) exported_.insert(name);
}

void ScriptReader::follow(const TreePath& script) try {
  if (++depth_ > deepest_sourcing) throw Error("scripts source each other more than 16 deep");
  const std::string text = read_text(tree_, script, largest_script).value_or("");
  spend(text.size());
  Branches branches;
  for (const auto& command : split_commands(text)) {
    const Words words = branches.enter(command.words, command.joined_by);
    if (const auto function = branches.function(); !function.empty()) {
      spend(function.size());
      functions_[std::string(function)].add_command(words);
    }
    if (words.empty() || branches.reached() == Truth::no) continue;
    if (branches.reached() == Truth::yes && words.front() == "return") break;
    const Truth status = branches.reached() == Truth::yes ? carry_out(words) : Truth::unknown;
    branches.set_status(status);
    if (status != Truth::unknown) continue;
    // `assign` has told apart the words that it could not expand.
    const bool was_assigned =
        branches.reached() == Truth::yes && (words.front() == "export" || std::ranges::all_of(words, is_assignment));
    if (!was_assigned) doubt_what_is_set_by(words);
    if (words.front() == "return") branches.may_return();
    std::string place = fmt::format("{}:{}", script.str(), command.line);
    spend(place.size());
    if (undecided_.empty() || undecided_.back() != place) undecided_.push_back(std::move(place));
  }
  --depth_;
} catch (const Error& error) {
  if (--depth_ > 0) throw;
  throw error.within("reading the environment from " + script.str());
}

void ScriptReader::doubt_what_is_set_by(Words words) {
  Effects effects;
  effects.add_command(words);
  for (Strings pending(effects.commands.begin(), effects.commands.end()); !pending.empty();) {
    const auto function = functions_.find(pending.back());
    pending.pop_back();
    if (function == functions_.end()) continue;
    for (const auto& name : function->second.variables) spend(effects.variables.insert(name).first->size());
    for (const auto& name : function->second.commands) {
      spend(name.size() + 1);
      if (effects.commands.insert(name).second) pending.push_back(name);
    }
  }
  uncertain_.merge(effects.variables);
}

ScriptReader::Truth ScriptReader::carry_out(Words words) {
  const std::string_view name = words.front();
  if (std::ranges::all_of(words, is_assignment)) return assign(words, false);
  if (name == "export") return assign(words.subspan(1), true);
  if (name == "!" && words.size() > 1 && words[1] != "!") return Branches::negated(carry_out(words.subspan(1)));
  if (is_one_of(name, {"true", "echo", "printf", "umask", "ulimit", "alias"})) return Truth::yes;
  if (name == ":") return words.size() == 1 ? Truth::yes : Truth::unknown;  // It is there for `${NAME:=VALUE}`.

  Strings operands;
  for (const auto word : words.subspan(1)) {
    auto operand = expand(word);
    if (!operand) return Truth::unknown;
    operands.push_back(std::move(*operand));
  }
  if (name == "unset") {
    for (const auto& operand : operands) {
      variables_.erase(operand);
      exported_.erase(operand);
    }
    return Truth::yes;
  }
  if (is_one_of(name, {".", "source"}) && operands.size() == 1 && operands[0].starts_with('/') &&
      resolve(tree_, operands[0])) {
    follow(operands[0]);
    return Truth::yes;
  }
  if (is_one_of(name, {"[", "[["}) && !operands.empty()) {
    operands.pop_back();
    return test(operands);
  }
  return name == "test" ? test(operands) : Truth::unknown;
}

ScriptReader::Truth ScriptReader::assign(Words words, bool and_export) {
  Truth status = Truth::yes;
  // `export` expands all of its words before it sets any.
  std::vector<std::pair<std::string, std::string>> deferred;
  for (const auto word : words) {
    const auto [name, written] = cut(word, "=");
    auto value = expand(written);
    if (!value || name_length(name) != name.size()) {
      status = Truth::unknown;
      Effects effects;
      effects.add_operand(word, true);
      uncertain_.merge(effects.variables);
      continue;
    }
    if (is_assignment(word)) uncertain_.erase(std::string(name));
    if (!and_export) {
      variables_[std::string(name)] = std::move(*value);
    } else {
      exported_.emplace(name);
      if (is_assignment(word)) deferred.emplace_back(name, std::move(*value));
    }
  }
  for (auto& [name, value] : deferred) variables_[name] = std::move(value);
  return status;
}

ScriptReader::Truth ScriptReader::test(const Strings& operands) const {
  const auto truth = [](bool holds) { return holds ? Truth::yes : Truth::no; };
  if (operands.size() == 1) return truth(!operands[0].empty());
  if (operands.size() == 3 && is_one_of(operands[1], {"=", "==", "!="})) {
    return truth((operands[0] == operands[2]) == (operands[1] != "!="));
  }
  if (operands.size() == 3 && operands[0] == "!") return Branches::negated(test({operands[1], operands[2]}));
  if (operands.size() != 2) return Truth::unknown;
  const std::string &option = operands[0], &operand = operands[1];
  if (is_one_of(option, {"-n", "-z"})) return truth(operand.empty() == (option == "-z"));
  if (!is_one_of(option, {"-e", "-r", "-f", "-d"}) || !operand.starts_with('/')) return Truth::unknown;
  const auto file = resolve(tree_, operand);
  if (!file || option == "-e" || option == "-r") return truth(file.has_value());
  return truth(file->entry.type == (option == "-d" ? FileType::directory : FileType::file));
}

std::optional<std::string> ScriptReader::expand(std::string_view word) {
  for (auto rest = cut(word, "$").second; !rest.empty(); rest = cut(rest, "$").second) {
    if (rest.starts_with('{')) rest.remove_prefix(1);
    if (uncertain_.contains(rest.substr(0, name_length(rest)))) return std::nullopt;
  }
  auto value = expand_word(word, variables_);
  if (value) spend(value->size());
  return value;
}

void ScriptReader::spend(std::uint64_t bytes) {
  bytes_handled_ += bytes;
  if (bytes_handled_ > most_bytes_handled) throw Error("the scripts and their values come to more than 16 MB");
}

Environment ScriptReader::exported() const {
  Environment result = variables_;
  std::erase_if(result, [&](const auto& variable) { return !exported_.contains(variable.first); });
  return result;
}

}  // namespace ainic::shell
