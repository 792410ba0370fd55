#pragma once

#include <functional>
#include <memory>

#include "image/image.h"
#include "image/layer_index.h"

namespace ainic {

/// The index of a layer from the cache; empty when it is not there.
std::shared_ptr<const LayerIndex> cached_index(const Descriptor& layer);

/// Streams the layer once. Its index enters the cache only after the layer has matched its digest.
/// `wrap` sees the stored bytes pass.
std::shared_ptr<const LayerIndex> index_layer(const Store& store, const Descriptor& layer,
                                              const std::function<SourcePtr(SourcePtr)>& wrap);

/// Reads a layer, compressed or not. It skips content that is not kept, where the source can.
void scan_layer(SourcePtr blob, LayerIndexWriter& index);

/// The cache by the names of its files. A digest's digits are only for the index of bytes that matched that digest.
std::shared_ptr<const LayerIndex> cached_index(const std::string& name);
std::shared_ptr<const LayerIndex> cache_index(const std::string& name,
                                              const std::function<void(LayerIndexWriter&)>& fill);
void copy_to_cache(const std::string& name, const LayerIndex& index);

/// An index that lasts only as long as the result.
std::shared_ptr<const LayerIndex> transient_index(const std::function<void(LayerIndexWriter&)>& fill);

/// The content of an entry that the index did not keep, at the price of streaming the layer again.
SourcePtr open_layer_entry(const Store& store, const Descriptor& layer, std::uint32_t ordinal);

}  // namespace ainic
