#include "swap/maintainer_script.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace ainic {
namespace {

struct ShellCommand {
  Strings words;
  std::string end;         ///< What follows it: a newline, ";", ";;", "&&", "||", "|" or ")".
  bool is_opaque = false;  ///< It substitutes a command's output, writes to a file, or starts a subshell.
};

/// Splits shell text into simple commands, with their quotes removed.
class ShellReader {
public:
  explicit ShellReader(std::string_view text) : rest_(text) {}

  bool at_end() const { return rest_.empty(); }

  ShellCommand next() {
    ShellCommand command;
    while (!rest_.empty()) {
      if (take({" ", "\t", "\\\n", ">&2", "1>&2", "2>&1", ">/dev/null", "> /dev/null", "2>/dev/null", "2> /dev/null"})
              .empty()) {
        if (rest_[0] == '#') rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
        command.end = take({"\n", ";;", ";", "&&", "||", "|", ")"});
        if (!command.end.empty() || rest_.empty()) break;
        command.words.push_back(take_word(command.is_opaque));
      }
    }
    return command;
  }

private:
  std::string_view take(std::initializer_list<std::string_view> choices) {
    for (const auto choice : choices) {
      if (!rest_.starts_with(choice)) continue;
      rest_.remove_prefix(choice.size());
      return choice;
    }
    return {};
  }

  std::string take_word(bool& is_opaque) {
    std::string word;
    for (char quote = 0; !rest_.empty(); rest_.remove_prefix(1)) {
      const char c = rest_[0];
      if (quote == 0 && (contains(" \t\n;|)", {&c, 1}) || rest_.starts_with("&&"))) break;
      if (quote != 0 ? c == quote : c == '\'' || c == '"') {
        quote = quote != 0 ? '\0' : c;
      } else if (c == '\\' && quote != '\'' && rest_.size() > 1) {
        rest_.remove_prefix(1);
        word += rest_[0];
      } else {
        is_opaque |=
            (quote != '\'' && (c == '`' || rest_.starts_with("$("))) || (quote == 0 && contains("<>(&", {&c, 1}));
        word += c;
      }
    }
    return word;
  }

  std::string_view rest_;
};

class ScriptJudge {
public:
  /// False when the command's effect is unknown.
  bool accept(ShellCommand command) {
    Strings& words = command.words;
    if (command.is_opaque) return false;
    while (!words.empty() && is_one_of(words[0], {"if", "then", "elif", "else", "!"})) {
      depth_ += words[0] == "if";
      words.erase(words.begin());
    }
    if (words.size() >= 3 && words[0] == "case" && words[2] == "in") {
      ++depth_;
      expects_pattern_ = true;
      words.erase(words.begin(), words.begin() + 3);
    }
    const bool is_conditional = depth_ > 0 || std::exchange(is_chained_, false);
    is_chained_ = command.end == "&&" || command.end == "||";
    if (words.size() == 1 && is_one_of(words[0], {"fi", "esac"})) {
      --depth_;
      expects_pattern_ = in_default_arm_ = false;
    } else if (expects_pattern_ && !words.empty()) {
      in_default_arm_ = words[0] == "*";
      expects_pattern_ = command.end == "|";
      return words.size() == 1 && is_one_of(command.end, {"|", ")"});
    } else if (command.end == "|" ||
               !(words.empty() || is_harmless(words) || (!is_conditional && retires_conffile(words)))) {
      return false;
    }
    if (command.end == ";;") expects_pattern_ = true;
    return true;
  }

  ScriptEffects effects;

private:
  bool is_harmless(const Strings& words) const {
    // A template's last arm fails on an argument that dpkg never passes.
    if (words[0] == "exit") return words.size() == 1 || words[1] == "0" || in_default_arm_;
    if (is_one_of(words[0], {"ldconfig", "/sbin/ldconfig", "/usr/sbin/ldconfig"})) return words.size() == 1;
    if (words[0] == "command") return words.size() == 3 && words[1] == "-v";
    return is_one_of(words[0], {"set", ":", "true", "[", "test", "echo", "which"});
  }

  bool retires_conffile(const Strings& words) {
    if (words.size() < 5 || words[0] != "dpkg-maintscript-helper" || words[1] != "rm_conffile" ||
        contains(words[2], "$")) {
      return false;
    }
    effects.retired_conffiles.push_back({words[2], words[3] == "--" ? "" : words[3]});
    return true;
  }

  int depth_ = 0;
  bool expects_pattern_ = false, in_default_arm_ = false, is_chained_ = false;
};

}  // namespace

ScriptEffects read_script(std::string_view script) {
  const auto first_line = cut(script, "\n").first;
  const auto is_shell = [](std::string_view word) {
    return is_one_of(word.substr(word.rfind('/') + 1), {"sh", "bash", "dash"});
  };
  if (first_line.starts_with("#!") && std::ranges::none_of(split(first_line), is_shell)) {
    return {.unknown = std::string(first_line)};
  }
  ScriptJudge judge;
  for (ShellReader reader(script); !reader.at_end();) {
    const ShellCommand command = reader.next();
    if (!judge.accept(command)) {
      return {.unknown = join(command.words, " ").substr(0, 200) + (command.end == "|" ? " | ..." : "")};
    }
  }
  return judge.effects;
}

}  // namespace ainic
