#include "image/registry.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "image/contents.h"
#include "image/registry_session.h"

namespace ainic {
namespace {

constexpr std::array manifest_types{media_type::oci_index, media_type::oci_manifest, media_type::docker_index,
                                    media_type::docker_manifest};

std::string registry_identity(const Reference& reference) {
  // Names of this machine all lead to one registry, where the port is the same.
  const Url url("https://" + reference.registry);
  const auto registry =
      url.is_loopback() ? "localhost" + url.origin().substr(url.origin().rfind(':')) : reference.registry;
  return "docker://" + Reference{registry, reference.repository}.str() + ":" + reference.tag;
}

HttpResponse expect_success(HttpResponse response) {
  if (!response.ok()) throw response.error();
  return response;
}

class RegistryStore : public Store {
public:
  explicit RegistryStore(const Reference& reference) : session_(std::make_shared<RegistrySession>(reference, "pull")) {}

  HttpResponse get_manifest(const std::string& version) const {
    const auto accepted = "Accept: " + join({manifest_types.begin(), manifest_types.end()}, ", ");
    return expect_success(session_->send({.url = session_->url("manifests/" + version), .headers = {accepted}}));
  }

  SourcePtr open_unverified(const Descriptor& blob) const override {
    if (std::ranges::count(manifest_types, blob.media_type) > 0) return get_manifest(blob.digest.str()).body;
    const Url url = session_->url("blobs/" + blob.digest.str());
    return resumable(expect_success(session_->send({url})), [session = session_, url](const std::string& range) {
      return session->send({.url = url, .headers = {range}});
    });
  }

  std::optional<Reference> repository_of(const Descriptor& /*blob*/) const override { return session_->reference(); }

private:
  std::shared_ptr<RegistrySession> session_;
};

class RegistryDestination : public Destination {
public:
  explicit RegistryDestination(const Reference& reference) : session_(reference, "pull,push") {}

  std::string identity() const override { return registry_identity(session_.reference()); }

  void check_writable() const override {
    const HttpResponse upload = expect_success(session_.send({session_.url("blobs/uploads/"), "POST"}));
    session_.send({upload.url.follow(upload.header("location")), "DELETE"});
  }

  void write(const Image& image) override {
    const Contents contents = contents_of(image);
    copy_blobs(*image.store, contents.blobs, "pushing",
               [&](const Descriptor& blob, Progress& progress) { push_blob(*image.store, blob, progress); });
    for (const auto& manifest : std::span(contents.manifests).first(contents.manifests.size() - 1)) {
      push_manifest(manifest, manifest.descriptor.digest.str());
    }
    push_manifest(image.top(), session_.reference().tag);
  }

private:
  void push_manifest(const Document& manifest, const std::string& version) {
    expect_success(session_.send({.url = session_.url("manifests/" + version),
                                  .method = "PUT",
                                  .headers = {"Content-Type: " + manifest.descriptor.media_type},
                                  .body = [&] { return view_source(manifest.bytes); },
                                  .body_size = manifest.bytes.size()}));
  }

  void push_blob(const Store& store, const Descriptor& blob, Progress& progress) {
    if (session_.send({session_.url("blobs/" + blob.digest.str()), "HEAD"}).ok()) return progress.advance(blob.size);
    Url start = session_.url("blobs/uploads/");
    if (const auto origin = store.repository_of(blob); origin && origin->registry == session_.reference().registry) {
      session_.also_pull_from(origin->repository);
      start = start.with_query("mount", blob.digest.str()).with_query("from", origin->repository);
    }
    // A registry may forget an upload that broke off, so that only a new one can succeed.
    for (int attempts_left = 2;; --attempts_left) {
      const HttpResponse upload = expect_success(session_.send({start, "POST"}));
      constexpr long mounted = 201;
      if (upload.status == mounted) return progress.advance(blob.size);
      const HttpResponse answer =
          session_.send({.url = upload.url.follow(upload.header("location")).with_query("digest", blob.digest.str()),
                         .method = "PUT",
                         .headers = {"Content-Type: application/octet-stream"},
                         .body = [&] { return progress.watch(store.open(blob)); },
                         .body_size = blob.size});
      if (answer.ok()) return;
      if (attempts_left == 0 || (answer.status != 400 && answer.status != 404 && answer.status != 416)) {
        throw answer.error();
      }
    }
  }

  mutable RegistrySession session_;
};

}  // namespace

Image open_registry_image(const Reference& reference, const std::string& platform) {
  const auto store = std::make_shared<RegistryStore>(reference);
  SourcePtr manifest = store->get_manifest(reference.version()).body;
  if (reference.digest) manifest = verified(std::move(manifest), *reference.digest, std::nullopt);
  Image image = load_image(store, Document::manifest(read_all(*manifest, largest_manifest, "its manifest")), platform);
  image.identity = registry_identity(reference);
  return image;
}

std::unique_ptr<Destination> registry_destination(const Reference& reference) {
  return std::make_unique<RegistryDestination>(reference);
}

}  // namespace ainic
