#include "image/read_layers.h"

#include <algorithm>
#include <atomic>

#include "base/cache_upkeep.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "image/index_cache.h"
#include "image/layer_scan.h"

namespace ainic {
namespace {

using SharedIndex = std::shared_ptr<const LayerIndex>;

struct Abandoned : std::exception {};

/// Ends the reading of one layer once another has failed.
class AbandonableSource : public Source {
public:
  AbandonableSource(SourcePtr input, const std::atomic<bool>& failed) : input_(std::move(input)), failed_(failed) {}

  std::string_view next() override { return failed_ ? throw Abandoned() : input_->next(); }
  std::uint64_t skip(std::uint64_t count) override { return input_->skip(count); }

private:
  SourcePtr input_;
  const std::atomic<bool>& failed_;
};

std::map<std::string, SharedIndex> index_layers(const Store& store, std::span<const Descriptor> layers) {
  std::map<std::string, SharedIndex> indexes;
  std::vector<Descriptor> unread;
  std::uint64_t total = 0;
  for (const auto& layer : layers) {
    if (indexes.contains(layer.digest.str()) || (indexes[layer.digest.str()] = cached_index(layer))) continue;
    unread.push_back(layer);
    total += layer.size;
  }
  // Largest first, so that no thread is left alone with a large layer at the end.
  std::ranges::stable_sort(unread, std::greater(), &Descriptor::size);
  const std::size_t threads = std::clamp<std::size_t>(processor_count(), 3, 8);
  Progress progress("reading " + count_of(unread.size(), "layer"), total);
  if (!unread.empty()) trim_cache();
  std::atomic<bool> failed = false;
  parallel_for(unread.size(), threads, [&](std::size_t i) {
    const Descriptor& layer = unread[i];
    // A layer that is more than a processor's share of the work is fetched and hashed on a second thread.
    const bool is_bottleneck = layer.size > 8'000'000 && layer.size > total / std::min(threads, processor_count());
    try {
      indexes.at(layer.digest.str()) = index_layer(store, layer, [&](SourcePtr blob) {
        blob = std::make_unique<AbandonableSource>(progress.watch(std::move(blob)), failed);
        return is_bottleneck ? read_ahead(std::move(blob)) : std::move(blob);
      });
    } catch (const Abandoned&) {
      // The failure that matters is another thread's.
    } catch (...) {
      failed = true;
      throw;
    }
  });
  return indexes;
}

}  // namespace

void push_layers(ImageTree& tree, const Image& image, std::size_t first) {
  const auto layers = std::span(image.layers).subspan(first);
  const auto indexes = index_layers(*image.store, layers);
  for (const auto& layer : layers) tree.push(image.store, layer, indexes.at(layer.digest.str()));
}

std::size_t push_top_layers(ImageTree& tree, const Image& image) {
  std::vector<SharedIndex> top_first;
  std::size_t unread = image.layers.size();
  while (unread > 0 && (top_first.empty() || top_first.back()->records_of("/var/lib/dpkg", "status").empty())) {
    top_first.push_back(index_layers(*image.store, {&image.layers[--unread], 1}).begin()->second);
  }
  for (std::size_t i = unread; i < image.layers.size(); ++i) {
    tree.push(image.store, image.layers[i], top_first[image.layers.size() - 1 - i]);
  }
  return unread;
}

}  // namespace ainic
