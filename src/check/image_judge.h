#pragma once

#include "bundle/catalogue.h"
#include "host/facts.h"
#include "image/open.h"
#include "rccl/installation.h"
#include "report/finding.h"

namespace ainic {

ImageFacts facts_of(const OpenedImage& image);

/// An image, read once, and every offline rule about it: the one way to a verdict on an image, for any command.
class ImageJudge {
public:
  /// The image must outlive this. `is_own_system` says that it is the system that we run in.
  explicit ImageJudge(const OpenedImage& image, bool is_own_system = false);
  ImageJudge(const ImageJudge&) = delete;

  const ImageFacts& facts() const { return facts_; }
  const Catalogue& catalogue() const { return catalogue_; }

  /// What is wrong with the image, alone and on that host. The host's own faults are `judge_host`'s.
  Findings on(const HostFacts& host, const std::string& remedy) const;

private:
  const OpenedImage& image_;
  ImageFacts facts_;
  RcclInstallation rccl_;
  Catalogue catalogue_ = Catalogue::known();
};

}  // namespace ainic
