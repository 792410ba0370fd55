#pragma once

#include "inject/mounts.h"
#include "swap/payload_source.h"

namespace ainic {

/// A provider that a node may choose, proved to load in the image.
struct Offer {
  std::string name;  ///< Of its folder: the bundle's name, else "host", "files" or "image".
  std::string version, bytes;
  std::optional<std::string> bundle, driver;  ///< The firmware and the driver that it goes with.
  std::optional<AbiRange> abi;                ///< Empty when that cannot be read.
  std::string glibc;                          ///< The newest version that it needs, such as "GLIBC_2.34".
};

struct Offers {
  /// In the order in which a node falls back on them. Where the host has AINICs, the first is for that host.
  std::vector<Offer> list;
  bool is_first_settled = false;  ///< It is the host's, the one that was asked for, or the only one.
  Findings findings;
};

/// Where providers are to come from.
class OfferSource {
public:
  /// Throws whatever can be told without the image. `also` names more bundles. The arguments must outlive this.
  OfferSource(const PayloadRequest& request, const Strings& also, const HostFacts& host);

  /// Refuses when nothing loads in the image, or nothing fits a host that has AINICs.
  Offers gather(const Tree& tree, const ImageFacts& image, const MountPlan& plan) const;

private:
  class Gathering;

  const PayloadRequest& request_;
  const Strings& also_;
  const HostFacts& host_;
  std::optional<PayloadSource> named_;  ///< Where the user has said what to take.
};

}  // namespace ainic
