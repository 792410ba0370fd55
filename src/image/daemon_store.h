#pragma once

#include "image/daemon.h"
#include "image/image.h"

namespace ainic {

/// `found` is what the daemon has under `name`. It exports the image only where the cache cannot answer.
Image open_daemon_image(const Daemon& daemon, const std::string& name, const DaemonImage& found,
                        const std::string& platform);

/// Sends only the layers that the daemon lacks, where it allows that.
std::unique_ptr<Destination> daemon_destination(Daemon daemon, const std::string& name);

}  // namespace ainic
