#include "image/daemon.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/json.h"

namespace ainic {
namespace {

constexpr std::uint64_t largest_daemon_answer = 64'000'000;

HttpClient daemon_client(HttpClient::Options options, std::chrono::seconds stall_limit) {
  options.attempts = 1;
  options.stall_limit = stall_limit;
  return HttpClient(std::move(options));
}

}  // namespace

// No limit on silence: a daemon copies a whole image to its disk before it sends the first byte.
Daemon::Daemon(DaemonAddress address)
    : address_(address.name), api_(address.url), client_(daemon_client(address.options, {})) {
  const auto& socket = address.options.unix_socket;
  if (!socket.empty() && ::access(socket.c_str(), W_OK) != 0) throw os_error(address_);
  try {
    const HttpResponse pong =
        daemon_client(std::move(address.options), std::chrono::seconds(15)).send({api_.follow("/_ping")});
    const std::string version = pong.header("api-version");
    if (!pong.ok() || version.empty()) throw Error("it does not answer as Docker does");
    api_ = api_.follow("/v" + percent_encode(version) + "/");
    is_podman_ = !pong.header("libpod-api-version").empty();
  } catch (const Error& error) {
    throw error.within(address_);
  }
}

Daemon Daemon::connect(DaemonKind kind) {
  Strings failures;
  for (auto& address : daemon_addresses(kind, current_environment())) {
    try {
      return Daemon(std::move(address));
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
  }
  throw Error(ErrorKind::not_found, "no Docker or Podman daemon answers (" + join(failures, "; ") + ")");
}

HttpResponse Daemon::send(const HttpRequest& request) const try {
  HttpResponse response = client_.send(request);
  if (!response.ok()) throw response.error();
  return response;
} catch (const Error& error) {
  throw error.within(description());
}

Json Daemon::get(const std::string& path) const {
  return parse_json(send({api_.follow(path)}).text(largest_daemon_answer), "the answer of " + description());
}

std::optional<DaemonImage> Daemon::find(const std::string& name) const try {
  const Json image = get("images/" + percent_encode(name, "/:@") + "/json");
  const Json& size = member(image, "Size");
  return DaemonImage{.id = text_member(image, "Id"),
                     .tags = texts_in(member(image, "RepoTags")),
                     .diff_ids = texts_in(member(member(image, "RootFS"), "Layers")),
                     .size = size.is_number_unsigned() ? size.get<std::uint64_t>() : 0,
                     .os = text_member(image, "Os"),
                     .architecture = text_member(image, "Architecture")};
} catch (const Error& error) {
  if (error.kind() != ErrorKind::not_found) throw;
  return std::nullopt;
}

SourcePtr Daemon::save(const std::string& id) const {
  return send({api_.follow("images/" + percent_encode(id, ":") + "/get")}).body;
}

void Daemon::load(const std::function<SourcePtr()>& archive) const {
  const std::string answer = send({.url = api_.follow("images/load?quiet=1"),
                                   .method = "POST",
                                   .headers = {"Content-Type: application/x-tar"},
                                   .body = archive})
                                 .text(largest_daemon_answer);
  // Docker has sent its 200 by the time that it fails.
  for (const auto line : split(answer, "\r\n")) {
    const Json message = parse_json(line, "the answer of " + description());
    const std::string failure = text_member(member(message, "errorDetail"), "message");
    if (!failure.empty()) throw Error(description() + " did not load the image: " + failure);
  }
}

std::size_t Daemon::layers_held(const Strings& diff_ids) const {
  constexpr std::size_t most_images_asked = 200;
  // Docker's containerd store accepts an empty file, and then stores an image whose layer is empty.
  if (!is_podman_ && contains(dump_json(member(get("info"), "DriverStatus")), "io.containerd.snapshotter")) return 0;
  std::size_t held = 0, asked = 0;
  for (const auto& listed : get("images/json")) {
    if (held + 1 >= diff_ids.size() || ++asked > most_images_asked) break;
    const auto image = find(text_member(listed, "Id"));
    if (!image) continue;
    held = std::max<std::size_t>(held, std::ranges::mismatch(diff_ids, image->diff_ids).in1 - diff_ids.begin());
  }
  return held;
}

}  // namespace ainic
