#pragma once

#include "cli/command_line.h"
#include "host/facts.h"
#include "host/read.h"

namespace ainic {

/// How a command is told which host to judge against. With none of the options it is this machine.
struct HostOptions {
  void add_to(Command& command);

  HostFacts load(HostDepth depth = HostDepth::full) const;

  /// The options as they were given, for commands that a report suggests.
  Strings arguments() const;

  /// Whether the user named a host.
  bool named() const { return !arguments().empty(); }

  std::string snapshot, root, node, via;
};

}  // namespace ainic
