#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bundle/repository.h"
#include "host/facts.h"
#include "inspect/image_facts.h"
#include "package/deb.h"
#include "report/finding.h"

namespace ainic {

class ProviderTrial;

/// What a swap installs: packages, or else the provider's file alone.
struct Payload {
  struct Loose {
    Deb::File file;  ///< Only the last component of its path counts.
    std::string version;
  };

  std::optional<std::string> bundle;
  std::vector<Deb> packages;   ///< In the order of their installation.
  Findings findings;           ///< Why it was chosen, and what its integrity rests on.
  std::optional<Loose> loose;  ///< In place of packages.

  /// That of libionic.
  std::string version() const { return loose ? loose->version : libionic().version(); }
  const Deb& libionic() const;
  const Deb::File& provider_file() const;
};

/// The packages that move together, out of those on offer, each after what it needs: libionic1 and libionic-dev, the
/// bundle's others that the image has, and whatever those depend on that the image lacks.
std::vector<const Stanza*> select_packages(const std::vector<Stanza>& offered, const DpkgDatabase& image);

/// Bundles in a repository, for one image.
struct BundleShelf {
  const Repository& repository;
  std::string keyring;  ///< A file; empty for the vendor's key.
  std::string codename;
  const DpkgDatabase& image;
  /// Set where the provider's file alone is wanted. Any distribution's build then serves, if it loads.
  const ProviderTrial* trial = nullptr;

  Payload take(const std::string& bundle) const;

  /// The bundle that the host's evidence points to; failing that, the nearest whose provider accepts its NICs.
  Payload choose_for(const HostFacts& host) const;
};

}  // namespace ainic
