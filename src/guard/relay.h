#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/process.h"

namespace ainic {

/// What the user asked RCCL to log, and where.
class LoggingWish {
public:
  explicit LoggingWish(const Environment& variables);

  /// The variables under which RCCL writes all that, and all that the guard needs, into `folder`.
  Environment redirection(const fs::path& folder) const;

private:
  friend class Relay;
  enum class Level { none, errors, version, warnings, info };

  bool has_subsystem(const std::string& name) const { return subsystems_.contains(name) != excluding_; }

  Level level_ = Level::errors;
  std::string level_name_, file_;
  std::set<std::string> subsystems_;
  bool excluding_ = false, info_after_warning_ = false;
  mutable bool banner_is_due_ = true;
};

/// Gives the user those lines of one process that they asked for, where they asked for them.
class Relay {
public:
  Relay(const LoggingWish& wish, std::string_view host, std::string_view pid);

  /// Picks from what the process wrote. Nothing is written until `flush`.
  void take(std::string_view bytes);
  /// Unless it is to `wait`, stops where the reader is behind. Returns whether all is written.
  bool flush(bool wait);
  /// Takes a last line that has no end.
  void finish();

private:
  void take_line(std::string_view line);
  bool wants_info(std::string_view message) const;

  const LoggingWish& wish_;
  LoggingWish::Level level_;
  std::string file_name_, unfinished_, picked_;
  bool file_is_new_ = true, saw_info_ = false, blank_line_ = false, continuing_ = true;
};

}  // namespace ainic
