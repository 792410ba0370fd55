#pragma once

#include "base/text.h"
#include "fabric/line.h"

namespace ainic::fabric {

/// On every address of this machine. Port 0 takes a free one.
Fd listen_on(int port);
int port_of(const Fd& listener);

/// Not open when nobody is waiting.
Fd accept_from(const Fd& listener);

/// Throws when none of the host's addresses answers in a few seconds.
Fd connect_to(const std::string& host, int port);

/// How others may reach this machine, best first: by its default route, by its name, and last over the rails.
Strings own_addresses();

}  // namespace ainic::fabric
