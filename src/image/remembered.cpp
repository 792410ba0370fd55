#include "image/remembered.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "base/error.h"
#include "base/json.h"
#include "image/index_cache.h"

namespace ainic {
namespace {

class RememberedStore : public Store {
public:
  RememberedStore(const Json& texts, std::function<Image()> read) : read_(std::move(read)) {
    for (const std::string text : texts) documents_.emplace(Digest::of(text).str(), text);
  }

  /// Until then, a document that the record lacks is an error.
  void allow_reading() { may_read_ = true; }

  SourcePtr open_unverified(const Descriptor& blob) const override {
    const auto document = documents_.find(blob.digest.str());
    return document != documents_.end() ? string_source(document->second) : source().open_unverified(blob);
  }
  bool holds(const Descriptor& blob) const override { return is_own(blob) || source().holds(blob); }
  std::optional<std::uint64_t> position_of(const Descriptor& blob) const override {
    return is_own(blob) ? std::nullopt : source().position_of(blob);
  }

private:
  bool is_own(const Descriptor& blob) const { return documents_.contains(blob.digest.str()); }

  const Store& source() const {
    if (!may_read_) throw Error("the record is incomplete");
    const std::lock_guard lock(mutex_);
    if (!source_) source_ = read_().store;
    return *source_;
  }

  std::map<std::string, std::string> documents_;
  std::function<Image()> read_;
  bool may_read_ = false;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Store> source_;
};

fs::path record_path(const std::string& key, const std::string& platform) {
  return cache_directory() / "images-1" / sha256_hex(fmt::format("{} {}\n{}", ::getuid(), platform, key));
}

/// A record that is absent or damaged is no record.
std::optional<Image> recall(const fs::path& path, const std::string& platform, const std::function<Image()>& read) try {
  const Json record = parse_json(read_file(path), path.string());
  const auto store = std::make_shared<RememberedStore>(record.at("documents"), read);
  Image image = load_image(store, store->read(Descriptor::from(record.at("top"))), platform);
  if (!std::ranges::all_of(image.layers, [](const Descriptor& layer) { return cached_index(layer) != nullptr; })) {
    return std::nullopt;
  }
  store->allow_reading();
  return image;
} catch (const std::exception&) {
  return std::nullopt;
}

}  // namespace

Image remembered_image(const std::string& key, const std::string& platform, const std::function<Image()>& read) {
  if (auto image = recall(record_path(key, platform), platform, read)) return std::move(*image);
  Image image = read();
  std::vector<Document> documents{image.config, image.manifest};
  documents.insert(documents.end(), image.indexes.begin(), image.indexes.end());
  remember_image(key, platform, documents);
  return image;
}

void remember_image(const std::string& key, const std::string& platform,
                    const std::vector<Document>& documents_top_last) {
  const fs::path path = record_path(key, platform);
  if (!prepare_cache_folder(path.parent_path())) return;
  Json record{{"top", documents_top_last.back().descriptor.json()}};
  for (const auto& document : documents_top_last) record["documents"].push_back(document.bytes);
  // A config can hold secrets, and a team may share the cache. So each user has records of their own.
  write_file(path, dump_json(record), 0600);
}

std::string file_state(const fs::path& file) {
  struct stat status {};
  if (::stat(file.c_str(), &status) != 0) throw os_error("cannot look at " + file.string());
  // No device number: on a network file system, that differs from node to node.
  return fmt::format("{}\n{} {} {}.{} {}.{}", fs::canonical(file).string(), status.st_ino, status.st_size,
                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace ainic
