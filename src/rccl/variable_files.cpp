#include "rccl/variable_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/error.h"
#include "base/shell_words.h"
#include "rccl/variables.h"

namespace ainic {
namespace {

/// As RCCL reads it: nothing is trimmed or unquoted, and the first value of a name wins.
VariableFile parse_rccl_conf(std::string_view text, const std::string& file_name) {
  VariableFile file;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const auto [line, rest] = cut(text, "\n");
    const auto [name, value] = cut(line, "=");
    text = rest;
    if (line.starts_with('#') || name.size() == line.size()) continue;
    file.variables.emplace(name, value);
    if (contains(name, "CCL_") && (!is_rccl_variable(name) || value.find_first_of("\"'\r") != std::string_view::npos)) {
      file.unread.push_back(
          fmt::format("{}:{}: {}: RCCL keeps spaces, quotes, CR and 'export' as part of it", file_name, number, name));
    }
  }
  return file;
}

using Words = std::span<const std::string_view>;

/// Whether a name is given a value, in a shell, JSON, YAML or Python, by the text around it.
bool is_being_set(std::string_view before, std::string_view name, std::string_view after) {
  constexpr std::string_view padding = " \"'\\]";
  const auto skip_padding = [&](std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(padding), text.size()));
  };
  if (before.ends_with('$')) return false;
  if (before.ends_with("${")) return after.starts_with(":=") || after.starts_with('=');
  before = before.substr(0, before.find_last_not_of(padding) + 1);
  for (const char* key : {"name:", "name\":", "-genv", "setenv", "setenv(", "putenv(", "setdefault("}) {
    if (before.ends_with(key)) return true;
  }
  after = skip_padding(after);
  if (after.starts_with("+=")) return true;
  if (after.starts_with("==") || !(after.starts_with('=') || after.starts_with(':'))) return false;
  // NAME=$NAME only prints it, or passes it on.
  after = skip_padding(after.substr(1));
  if (!after.starts_with('$')) return true;
  after.remove_prefix(after.starts_with("${") ? 2 : 1);
  const auto rest = after.substr(shell::name_length(after));
  return after.substr(0, shell::name_length(after)) != name || rest.starts_with(':') || rest.starts_with('-');
}

/// RCCL's variables that the words give a value, once for each time.
Strings variables_set(Words words) {
  const std::string line = join(Strings(words.begin(), words.end()), " ");
  const std::string_view text = line;
  Strings names;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto name = text.substr(at, shell::name_length(text.substr(at)));
    if (is_rccl_variable(name) && is_being_set(text.substr(0, at), name, text.substr(at + name.size()))) {
      names.emplace_back(name);
    }
    at += name.size();
  }
  return names;
}

bool only_prints(Words words) {
  const auto names_a_file = [&](const std::string_view& word) {
    return word.starts_with('>') && (word.back() != '>' || &word != &words.back());
  };
  return is_one_of(words[0], {"echo", "printf"}) && std::ranges::none_of(words, names_a_file);
}

class VariableFileParser {
public:
  explicit VariableFileParser(std::string name) : name_(std::move(name)) {}

  void read(const shell::Command& command) {
    line_ = command.line;
    Words words = command.words;
    if (!words.empty() && words[0] == "-") {
      give_up_on_yaml_name();
      words = words.subspan(1);
    }
    while (!words.empty() && is_one_of(words[0], {"then", "else", "do", "{"})) words = words.subspan(1);
    if (words.empty() || only_prints(words)) return;
    understood_.clear();
    const bool is_flow_yaml = words.size() > 1 && words[0].ends_with(':') && contains("[{", words[1].substr(0, 1));
    if (!is_flow_yaml) read_settings(words);
    // A setting that was passed over in silence could be the faulty one.
    for (const auto& name : variables_set(words)) {
      if (--understood_[name] < 0) give_up(name);
    }
  }

  VariableFile take() {
    give_up_on_yaml_name();
    return std::move(file_);
  }

private:
  void read_settings(Words words) {
    if (words[0] == "unset") {
      for (const auto word : words) file_.variables.erase(std::string(word));
    } else if (words.size() == 2 && words[0] == "name:") {
      give_up_on_yaml_name();
      yaml_name_ = shell::expand_word(words[1], {}).value_or("");
      yaml_line_ = line_;
      ++understood_[yaml_name_];
    } else if (words.size() == 2 && words[0] == "value:" && !yaml_name_.empty()) {
      assign(std::exchange(yaml_name_, {}), words[1]);
    } else if (words.size() == 2 && words[0].ends_with(':') && contains(words[0], "CCL_")) {
      const auto key = shell::expand_word(words[0].substr(0, words[0].size() - 1), {}).value_or("");
      if (shell::name_length(key) == key.size() && !words[1].ends_with(',') && !words[1].ends_with('}')) {
        assign(key, words[1]);
      }
    } else if (words.size() == 3 && (words[0] == "ENV" || words[0] == "setenv") && !contains(words[1], "=")) {
      assign(words[1], words[2]);
    } else {
      const auto word = [&](std::size_t i) { return i < words.size() ? words[i] : ""; };
      for (std::size_t i = 0; i < words.size(); ++i) {
        if ((words[i] == "-genv" || words[i] == "-env") && is_rccl_variable(word(i + 1))) {
          assign(word(i + 1), word(i + 2));
        } else if (i == 0 || !is_one_of(words[i - 1], {"-c", "-lc", "-ec"})) {  // Or it is a whole script.
          read_word(words[i], word(i + 1));
        }
      }
    }
  }

  /// Its value comes from elsewhere, as with `valueFrom`.
  void give_up_on_yaml_name() { give_up(std::exchange(yaml_name_, {}), yaml_line_); }

  void read_word(std::string_view word, std::string_view next) {
    if (word.starts_with("--export=")) {
      // Slurm's list. Where quotes keep a comma in a value, it is not ours to split.
      for (const auto item : split(word.substr(9), ",\"'")) {
        if (!shell::is_assignment(item)) continue;
        const auto [name, value] = cut(item, "=");
        word.find_first_of("\"'") == std::string_view::npos ? assign(name, value) : give_up(name);
      }
      return;
    }
    for (const std::string_view prefix : {"--env=", "-e", "-x", "APPTAINERENV_", "SINGULARITYENV_"}) {
      if (word.starts_with(prefix) &&
          (prefix == "--env=" || is_rccl_variable(cut(word.substr(prefix.size()), "=").first))) {
        word.remove_prefix(prefix.size());
      }
    }
    if (word.size() > 2 && contains("\"'", word.substr(0, 1)) && word.back() == word[0] &&
        shell::is_assignment(word.substr(1))) {
      const auto [name, value] = cut(word.substr(1), "=");
      return assign(name, word[0] + std::string(value));
    }
    const auto [name, value] = cut(word, "=");
    // A space has crept in, after which a shell and an env-file disagree.
    const bool broken = shell::is_assignment(word) ? !next.empty() && !contains(next, "=") && next[0] != '-' &&
                                                         (value.empty() || value.ends_with(','))
                                                   : next.starts_with('=');
    if (broken) return give_up(name);
    if (shell::is_assignment(word)) assign(name, value);
  }

  void assign(std::string_view name, std::string_view written) {
    const auto value = shell::expand_word(written, file_.variables);
    if (!value || (contains(written, "$") && !resolves(written))) return give_up(name);
    if ((bytes_ += value->size()) > most_bytes) throw Error(name_ + ": its values come to more than 16 MB");
    file_.variables[std::string(name)] = *value;
    ++understood_[std::string(name)];
  }

  /// Whether the file itself gives every variable in the word a value, or the word has a default for it.
  bool resolves(std::string_view word) const {
    for (word = cut(word, "$").second; !word.empty(); word = cut(word, "$").second) {
      const bool braced = word.starts_with('{');
      const auto name = word.substr(braced, shell::name_length(word.substr(braced)));
      const auto rest = word.substr(braced + name.size());
      if (!file_.variables.contains(name) && !(braced && (rest.starts_with(':') || rest.starts_with('-')))) {
        return false;
      }
    }
    return true;
  }

  void give_up(std::string_view name) { give_up(name, line_); }

  void give_up(std::string_view name, int line) {
    file_.variables.erase(std::string(name));
    ++understood_[std::string(name)];
    if (!is_rccl_variable(name)) return;
    const std::string place = fmt::format("{}:{}: {}", name_, line, name);
    if (file_.unread.empty() || file_.unread.back() != place) file_.unread.push_back(place);
  }

  static constexpr std::size_t most_bytes = 16'000'000;

  std::string name_, yaml_name_;
  VariableFile file_;
  std::map<std::string, int> understood_;  ///< How often the current command has set a name, or given up on it.
  int line_ = 0, yaml_line_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

Environment read_rccl_configuration(const Tree& tree, const Environment& environment, const std::string& home) {
  const std::string named = setting_in(environment, "NCCL_CONF_FILE").value_or("");
  Environment variables;
  for (const std::string& path : {named.empty() ? home + "/.rccl.conf" : named, std::string("/etc/rccl.conf")}) {
    try {
      variables.merge(parse_rccl_conf(read_text(tree, path, shell::largest_script).value_or(""), path).variables);
    } catch (const Error&) {
      // RCCL, too, passes over a file that it cannot read.
    }
  }
  return variables;
}

VariableFile parse_variable_file(std::string_view text, const std::string& name) {
  if (text.find('\0') != std::string_view::npos) {
    throw Error(name + " is binary or UTF-16, which neither a shell nor Docker can read")
        .hint("save it as UTF-8; to check an image, name it before --check");
  }
  if (name.ends_with("ccl.conf")) return parse_rccl_conf(text, name);
  std::string script;
  // Line by line: an apostrophe in a title or in YAML must not swallow the lines below it.
  VariableFileParser parser(name);
  for (int number = 0; auto line : lines(text)) {
    ++number;
    if (contains(trim(line), "\r")) throw Error(name + ": its lines end with a carriage return alone");
    if (line.starts_with("#SBATCH")) line.remove_prefix(1);
    script += line.ends_with('\\') ? std::string(line.substr(0, line.size() - 1)) : std::string(line);
    if (line.ends_with('\\')) continue;
    for (auto& command : shell::split_commands(script)) {
      command.line = number;
      parser.read(command);
    }
    script.clear();
  }
  for (const auto& command : shell::split_commands(script)) parser.read(command);
  return parser.take();
}

}  // namespace ainic
