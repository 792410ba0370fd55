#pragma once

#include <functional>
#include <mutex>

#include "base/error.h"
#include "host/facts.h"
#include "swap/payload.h"

namespace ainic {

/// Whether a bundle's packages can be installed in the image. Otherwise it gets the provider's file alone.
bool takes_packages(const ImageFacts& image);

/// The refusal of a provider that is sound but does not suit this image or host, so that another may be tried.
struct Misfit : Error {
  Misfit(const std::string& message, std::string advice)
      : Error(Error(ErrorKind::refused, message).hint(std::move(advice))) {}
};

/// Tells from the ELF files whether a provider that was built elsewhere loads in an image. Safe across threads.
class ProviderTrial {
public:
  /// Calls `require_libibverbs`. Both arguments must outlive this.
  ProviderTrial(const Tree& tree, const ImageFacts& image);

  const ImageFacts& image() const { return image_; }

  /// Why it would not load; none if it would.
  Strings objections(const Deb::File& provider) const;

  /// The provider's file from the first of these builds that loads: the image's own codename, then the newest.
  /// `fetch` throws `not_found` for a build that has no libionic. `subject` names them all in a refusal.
  Payload first_that_loads(const std::string& subject, Strings codenames,
                           const std::function<Payload(const std::string& codename)>& fetch) const;

  /// The provider that the host itself has, if it fits the host's NICs and loads in the image.
  Payload from_host(const HostFacts& host) const;

private:
  const Tree& tree_;
  const ImageFacts& image_;
  mutable std::mutex mutex_;
};

/// Refuses an image in which no provider could load.
void require_libibverbs(const ImageFacts& image);

/// Throws unless the host's files can be read, as those of a snapshot cannot.
void require_host_files(const HostFacts& host);

}  // namespace ainic
