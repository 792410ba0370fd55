#include "image/daemon_store.h"

#include <algorithm>

#include "base/json.h"
#include "base/progress.h"
#include "image/archive_file.h"
#include "image/archive_writer.h"
#include "image/docker_archive.h"
#include "image/index_cache.h"
#include "image/layer_scan.h"
#include "image/remembered.h"

namespace ainic {
namespace {

/// Podman keeps the images that it built under localhost/, and a short name leads there first.
Reference tag_in_daemon(const Reference& reference, const std::string& name, const std::optional<DaemonImage>& found) {
  const std::string local = "localhost/" + name;
  const auto is_local = [&](const std::string& tag) { return tag == local || tag == local + ":latest"; };
  return found && std::ranges::any_of(found->tags, is_local) ? Reference::parse(local) : reference;
}

std::string daemon_identity(const Reference& tag) { return "docker-daemon:" + tag.str(); }

class DaemonDestination : public Destination {
public:
  DaemonDestination(Daemon daemon, const std::string& name)
      : daemon_(std::move(daemon)), tag_(Reference::parse_tag(name)) {
    tag_ = tag_in_daemon(tag_, name, daemon_.find(name));
  }

  std::string identity() const override { return daemon_identity(tag_); }
  Digest digest_of(const Image& image) const override { return image.config.descriptor.digest; }
  void check_writable() const override {}  // The daemon has answered, and the API has no dry run.

  void write(const Image& image) override {
    const Strings diff_ids = image.diff_ids();

    const std::size_t held = daemon_.layers_held(diff_ids);
    try {
      load(image, held);
    } catch (const Error& error) {
      // No specification promises that empty files will do.
      if (held == 0) throw;
      tell(std::string("sending every layer, since the new ones alone were not enough: ") + error.what());
      load(image, 0);
    }
    const auto loaded = daemon_.find(tag_.str());
    if (!loaded || loaded->diff_ids != diff_ids) {
      throw Error(daemon_.description() + " took the image, but does not show it as " + tag_.str());
    }
    if (loaded->id == image.config.descriptor.digest.str()) remember_as_exported(image, *loaded);
  }

private:
  void load(const Image& image, std::size_t layers_held) const {
    const ArchivePlan plan = plan_docker_archive(image, tag_, layers_held);
    Progress progress("loading", plan.blob_bytes());
    daemon_.load([&] { return progress.watch(archive_source(image.store, plan)); });
  }

  /// So that checking the result needs no export. The daemon would give each layer uncompressed, and the new one is
  /// small enough to do the same with.
  static void remember_as_exported(const Image& image, const DaemonImage& loaded) try {
    std::vector<Descriptor> layers = image.layers;
    for (std::size_t position = 0; position + 1 < layers.size(); ++position) {
      if (layers[position].digest.str() != loaded.diff_ids[position]) return;
    }
    const std::string top = read_all(*decompress(image.store->open(layers.back())), 1 << 30, "the new layer");
    layers.back() = Descriptor::of(media_type::oci_plain_layer, top);
    cache_index(layers.back().digest.hex(), [&](LayerIndexWriter& index) { scan_layer(view_source(top), index); });
    remember_image(loaded.id, loaded.os + "/" + loaded.architecture,
                   {image.config, manifest_for(image.config.descriptor, layers)});
  } catch (const Error& error) {
    tell(std::string("the image is loaded, but not noted in the cache: ") + error.what());
  }

  Daemon daemon_;
  Reference tag_;
};

}  // namespace

Image open_daemon_image(const Daemon& daemon, const std::string& name, const DaemonImage& found,
                        const std::string& platform) {
  Image image = remembered_image(found.id, platform, [=] {
    tell("having " + daemon.description() + " export " + name);
    return image_in_archive(streamed_archive([=] { return daemon.save(found.id); }, found.size), ArchiveKind::docker,
                            {}, platform);
  });
  image.identity = daemon_identity(tag_in_daemon(Reference::parse(name), name, found));
  return image;
}

std::unique_ptr<Destination> daemon_destination(Daemon daemon, const std::string& name) {
  return std::make_unique<DaemonDestination>(std::move(daemon), name);
}

}  // namespace ainic
