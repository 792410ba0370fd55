#include "bundle/delivery.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "bundle/catalogue.h"
#include "bundle/distribution.h"
#include "bundle/package_search.h"

namespace ainic {
namespace {

Delivery search_all(const Strings& paths, HostArchives host_archives) {
  Delivery delivery;
  for (const auto& path : paths) search_for_packages(path, host_archives, delivery);
  return delivery;
}

bool has_libionic(const Delivery& delivery) {
  return std::ranges::count(delivery.packages, "libionic1", &DeliveredPackage::name) > 0;
}

}  // namespace

std::string DeliveredPackage::origin() const { return inside.empty() ? given : given + " > " + join(inside, " > "); }

std::optional<std::string> DeliveredPackage::filed_under(std::string_view expected) const {
  return codename_in_path(fs::path(join(inside, "/")).parent_path().native(), expected);
}

std::optional<std::string> DeliveredPackage::codename(std::string_view expected) const {
  if (auto filed = filed_under(expected)) return filed;
  if (auto built_for = codename_in_path(version(), expected)) return built_for;
  // Only the nearest name: folders further up are named after the user's own affairs.
  const fs::path path = fs::path(given).lexically_normal();
  return codename_in_path((inside.empty() || !path.has_filename() ? path.parent_path() : path).filename().native(),
                          expected);
}

std::optional<std::string> DeliveredPackage::bundle() const {
  constexpr std::string_view prefix = "ainic_bundle_";
  const auto way = to_lower(fmt::format("{}/{}", given, join(inside, "/")));
  const auto start = way.rfind(prefix);  // The innermost: a download is easily renamed.
  if (start == std::string::npos) return std::nullopt;
  auto name = std::string_view(way).substr(start + prefix.size());
  for (const char* end : {"/", ".tar", ".tgz", " ", "("}) name = cut(name, end).first;
  return looks_like_bundle(name) ? std::optional<std::string>(name) : std::nullopt;
}

Delivery read_delivery(const Strings& paths) {
  // A name only says where to look last, so what cannot be read twice is read whole.
  const auto is_pipe = [](const std::string& path) { return fs::is_other(path); };
  Delivery delivery = search_all(paths, std::ranges::any_of(paths, is_pipe) ? HostArchives::open : HostArchives::leave);
  if (!has_libionic(delivery) && !delivery.unopened.empty()) delivery = search_all(paths, HostArchives::open);
  if (has_libionic(delivery)) return delivery;

  std::set<std::string> names;
  for (const auto& package : delivery.packages) {
    if (names.size() < 12) names.insert(package.name());
  }
  throw Error(ErrorKind::not_found, fmt::format("there is no libionic1 package in {}, {}", join(paths, ", "),
                                                names.empty() ? "nor any other Debian package"
                                                              : "only: " + join({names.begin(), names.end()}, ", ")))
      .hint("give the whole tarball, or its rdma-core-debs or libionic-debs archive");
}

}  // namespace ainic
