#include "swap/payload_source.h"

#include <fmt/core.h>

#include "base/error.h"
#include "bundle/package_index.h"
#include "check/pair_rules.h"
#include "host/rules.h"

namespace ainic {
namespace {

void require_host_to_choose_for(const HostFacts& host) {
  if (!selected_devices(host).empty()) return;
  throw Error(fmt::format("{} has no AINIC in use, so no bundle can be chosen for it",
                          host.is_this_machine ? "this machine" : "the host"))
      .hint(fmt::format("name one with --bundle, or take a snapshot on a compute node ({}) and pass it with --host",
                        snapshot_command));
}

}  // namespace

PayloadSource::PayloadSource(const PayloadRequest& request, const HostFacts& host)
    : request_(request), host_(host), repository_(request.repository) {
  if (request.bundle.empty()) {
    require_host_to_choose_for(host);
  } else {
    require_bundle(repository_, request.bundle);
  }
}

Payload PayloadSource::obtain(const Tree& tree, const ImageFacts& image) const {
  const DpkgDatabase dpkg(tree);
  if (!dpkg.exists()) throw Error(ErrorKind::refused, "the image has no dpkg database to install packages in");
  if (!image.codename) throw Error("the image's /etc/os-release has no VERSION_CODENAME to choose packages by");
  const BundleShelf shelf{repository_, request_.keyring, *image.codename, dpkg};
  return request_.bundle.empty() ? shelf.choose_for(host_) : shelf.take(request_.bundle);
}

}  // namespace ainic
