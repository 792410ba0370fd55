#include "check/bundles.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bundle/listing.h"
#include "bundle/package_index.h"
#include "check/host_bundle.h"

namespace ainic {
namespace {

Strings codenames_of(const Bundle& bundle) {
  Strings codenames;
  for (const auto& distribution : bundle.packages) codenames.push_back(distribution.first);
  return codenames;
}

void require_codename(const std::vector<Bundle>& bundles, const std::string& codename) {
  std::set<std::string> all;
  for (const auto& bundle : bundles) {
    for (auto& name : codenames_of(bundle)) all.insert(std::move(name));
  }
  if (codename.empty() || all.contains(codename) || all.contains("*")) return;
  throw Error(ErrorKind::not_found, fmt::format("there are no packages for {}, only for: {}", codename,
                                                join({all.begin(), all.end()}, ", ")));
}

std::vector<Strings> package_rows(const Bundle& bundle, const std::string& codename) {
  std::vector<Strings> rows{{"CODENAME", "PACKAGE", "VERSION"}};
  for (const auto& [distribution, versions] : bundle.packages) {
    if (!codename.empty() && distribution != codename && distribution != "*") continue;
    for (const auto& [name, version] : versions) rows.push_back({distribution, name, version});
  }
  return rows;
}

Strings bundle_row(const Bundle& bundle, const std::string& codename, const HostBundle* of_host) {
  const auto mark = of_host != nullptr ? "<- this host: " + of_host->reason : "";
  if (bundle.is_placeholder()) return {bundle.name, "(placeholder)", "", "", mark};
  return {bundle.name, bundle.libionic(codename).value_or("-"), bundle.abi ? std::to_string(*bundle.abi) : "",
          join(codenames_of(bundle), " "), mark};
}

}  // namespace

Report show_bundles(const BundlesRequest& request, const HostFacts& host) {
  const Repository repository(request.repository);
  auto [catalogue, findings] = list_bundles(repository, request.refresh);
  const auto of_host = bundles_of_host(host, catalogue);
  const auto codename = to_lower(request.codename);
  if (!request.bundle.empty()) {
    const Bundle* bundle = catalogue.find(request.bundle);
    if (bundle == nullptr || bundle->is_placeholder()) require_bundle(repository, request.bundle);
    std::erase_if(catalogue.bundles, [&](const Bundle& other) { return other.name != request.bundle; });
  }
  require_codename(catalogue.bundles, codename);

  Json items = Json::array();
  std::vector<Strings> rows{{"BUNDLE", "LIBIONIC", "ABI", "CODENAMES"}};
  for (const auto& bundle : catalogue.bundles) {
    const bool is_hosts = !of_host.empty() && of_host[0].name == bundle.name;
    rows.push_back(bundle_row(bundle, codename, is_hosts ? of_host.data() : nullptr));
    items.push_back({{"name", bundle.name},
                     {"libionic", bundle.libionic(codename)},
                     {"placeholder", bundle.is_placeholder()},
                     {"host", is_hosts},
                     {"abi", bundle.abi},
                     {"driver", bundle.driver},
                     {"packages", bundle.packages}});
  }
  Report report{.headline = fmt::format("{} in {}, newest first", count_of(items.size(), "bundle"), repository.name()),
                .body = render_table(rows),
                .findings = std::move(findings),
                .data = {{"bundles", items}},
                .judges = false};
  if (!request.bundle.empty() && !catalogue.bundles.empty()) {
    report.headline = fmt::format("bundle {} in {}", request.bundle, repository.name());
    report.body += "\n" + render_table(package_rows(catalogue.bundles[0], codename));
  }
  return report;
}

}  // namespace ainic
