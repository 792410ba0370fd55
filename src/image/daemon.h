#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/json_fwd.h"
#include "image/daemon_address.h"

namespace ainic {

/// What a daemon says of one of its images.
struct DaemonImage {
  std::string id;
  Strings tags, diff_ids;
  std::uint64_t size = 0;
  std::string os, architecture;
};

/// Docker, or Podman's service, through the Docker Engine API.
class Daemon {
public:
  /// The first that answers. Throws `not_found`, with what was tried, when none does.
  static Daemon connect(DaemonKind kind);

  /// As in "Podman at unix:///PATH".
  std::string description() const { return (is_podman_ ? "Podman at " : "Docker at ") + address_; }

  /// By name or id.
  std::optional<DaemonImage> find(const std::string& name) const;
  SourcePtr save(const std::string& id) const;
  void load(const std::function<SourcePtr()>& archive) const;

  /// How many of these layers, from the bottom, an archive may leave empty because the daemon has them.
  std::size_t layers_held(const Strings& diff_ids) const;

private:
  explicit Daemon(DaemonAddress address);

  HttpResponse send(const HttpRequest& request) const;
  Json get(const std::string& path) const;

  std::string address_;
  Url api_;
  HttpClient client_;
  bool is_podman_ = false;
};

}  // namespace ainic
