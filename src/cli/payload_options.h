#pragma once

#include "cli/command_line.h"
#include "swap/payload_source.h"

namespace ainic {

Option add_keyring_option(Command& command, std::string& keyring);

/// The options that say where a provider comes from. Returns --bundle, which the other sources exclude.
Option add_payload_options(Command& command, PayloadRequest& request);

}  // namespace ainic
