#include "base/shell_words.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/error.h"

namespace ainic::shell {
namespace {

constexpr std::string_view word_ends = " \t\n;&|";
constexpr std::size_t longest_value = 128 << 10;  // Linux starts no program with a longer one.
constexpr int deepest_nesting = 32;

/// Consumes one word from the front of a text, and works out its value on the way.
class WordReader {
public:
  WordReader(std::string_view& text, const Environment& variables) : rest_(text), variables_(variables) {}

  std::optional<std::string> read() {
    std::string value = until(word_ends, false);
    return is_known_ ? std::optional(std::move(value)) : std::nullopt;
  }

private:
  bool take(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_bytes(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void close(char closer) { is_known_ = take(closer) && is_known_; }

  std::string through(char closer, bool is_quoted) {
    if (++depth_ > deepest_nesting) throw Error("quotes and substitutions nest more than 32 deep");
    std::string value = until({&closer, 1}, is_quoted);
    close(closer);
    --depth_;
    return value;
  }

  std::string until(std::string_view ends, bool is_quoted) {
    std::string value;
    while (!rest_.empty() && !contains(ends, rest_.substr(0, 1))) {
      if (take('\\')) {
        value += escaped(is_quoted);
      } else if (take('"')) {
        value += through('"', true);
      } else if (!is_quoted && take('\'')) {
        value += take_bytes(rest_.find('\''));
        close('\'');
      } else if (take('`')) {
        pass_over('`');
      } else if (!is_quoted && take('(')) {
        pass_over(')');
      } else if (take('$')) {
        value += substitution(is_quoted);
      } else {
        value += take_bytes(1);
      }
      if (value.size() > longest_value) throw Error("a value is longer than 128 KiB");
    }
    return value;
  }

  std::string escaped(bool is_quoted) {
    if (take('\n')) return {};
    if (is_quoted && !contains("$`\"\\", rest_.substr(0, 1))) return "\\";
    return std::string(take_bytes(1));
  }

  void pass_over(char closer) {
    through(closer, false);
    is_known_ = false;
  }

  /// After a dollar sign.
  std::string substitution(bool is_quoted) {
    if (take('(')) {
      pass_over(')');
      return {};
    }
    const bool is_braced = take('{');
    const std::string_view name = take_bytes(name_length(rest_));
    const auto variable = variables_.find(name);
    std::string value = variable != variables_.end() ? variable->second : "";
    if (name.empty()) is_known_ = false;
    if (!is_braced || take('}')) return value;

    const bool is_set = take(':') ? !value.empty() : variable != variables_.end();
    if (take('+')) {
      std::string alternative = through('}', is_quoted);
      return is_set ? alternative : "";
    }
    if (!take('-')) is_known_ = false;
    std::string fallback = through('}', is_quoted);
    return is_set ? value : fallback;
  }

  std::string_view& rest_;
  const Environment& variables_;
  bool is_known_ = true;
  int depth_ = 0;
};

}  // namespace

std::size_t name_length(std::string_view text) {
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text.front())) != 0) return 0;
  return std::ranges::find_if(text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }) - text.begin();
}

bool is_assignment(std::string_view word) {
  const std::size_t length = name_length(word);
  return length > 0 && word.substr(length).starts_with('=');
}

std::vector<Command> split_commands(std::string_view script) {
  std::vector<Command> commands;
  Command command{.joined_by = ";"};
  for (int line = 1; !script.empty();) {
    const std::string_view before = script;
    const auto consumed = [&] { return before.substr(0, before.size() - script.size()); };
    if (script.starts_with(' ') || script.starts_with('\t') || script.starts_with("\\\n")) {
      script.remove_prefix(script.starts_with('\\') ? 2 : 1);
    } else if (script.starts_with('#')) {
      script.remove_prefix(std::min(script.find('\n'), script.size()));
    } else if (contains(word_ends, script.substr(0, 1))) {
      script.remove_prefix(script.starts_with("&&") || script.starts_with("||") ? 2 : 1);
      if (!command.words.empty()) commands.push_back(std::exchange(command, {.joined_by = ";"}));
      if (consumed() != "\n") command.joined_by = consumed();
    } else {
      if (command.words.empty()) command.line = line;
      WordReader(script, {}).read();
      command.words.push_back(consumed());
    }
    line += static_cast<int>(std::ranges::count(consumed(), '\n'));
  }
  if (!command.words.empty()) commands.push_back(std::move(command));
  return commands;
}

std::optional<std::string> expand_word(std::string_view word, const Environment& variables) {
  return WordReader(word, variables).read();
}

}  // namespace ainic::shell
