#include "swap/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "check/image_rules.h"
#include "swap/durability.h"
#include "swap/ldconfig.h"
#include "swap/preconditions.h"
#include "swap/unpack.h"

namespace ainic {
namespace {

std::string soname_or_default(const Deb::File& library) {
  try {
    if (auto soname = read_linkage(ElfFile(library.content)).soname; !soname.empty()) return soname;
  } catch (const DamagedElf& error) {
    throw Error(ErrorKind::refused, fmt::format("the bundle's {} is no library: {}", library.path.str(), error.what()));
  }
  return "libionic.so.1";
}

/// ldconfig points the soname at the highest-numbered file, so one that is left over would undo a downgrade.
void remove_leftovers(OverlayTree& tree, const TreePath& provider, const std::string& soname,
                      const std::set<std::string, std::less<>>& shipped, Strings& done) {
  for (const auto& entry : tree.list(provider.parent())) {
    if (!entry.name.starts_with(soname + ".") || shipped.contains(entry.name) || entry.type == FileType::directory)
      continue;
    const TreePath leftover = provider.parent() / entry.name;
    disown(tree, leftover);
    tree.remove(leftover);
    done.push_back("removed " + leftover.str());
  }
}

/// The link goes to the soname, which outlasts the next swap.
void relink_strays(OverlayTree& tree, const Environment& environment, const TreePath& provider,
                   const std::string& soname, Strings& done) {
  const Resolved wanted = resolve(tree, provider).value();
  for (const auto& stray : stray_libionics(read_image_facts(tree, environment), wanted)) {
    disown(tree, stray.file.path);
    tree.put_symlink(stray.file.path, (provider.parent() / soname).str());
    done.push_back(fmt::format("{} is now a link to the new provider", stray.file.path.str()));
  }
}

}  // namespace

Plan plan_swap(const Tree& tree, const Environment& environment, const Payload& payload) {
  const Deb::File& library = payload.provider_file();
  const std::string soname = soname_or_default(library);
  const Strings leaving = check_preconditions(tree, payload.packages);

  Plan plan{OverlayTree(&tree)};
  OverlayTree& result = plan.changes;
  Strings removed = forget_other_bundles(result), mended;
  for (const auto& name : leaving) {
    purge_package(result, name);
    removed.push_back(fmt::format("package {}, which cannot stay beside the new ones", name));
  }
  std::set<std::string, std::less<>> shipped;
  for (const auto& deb : payload.packages) {
    install_package(result, deb);
    for (const auto& file : deb.files) shipped.emplace(file.path.name());
  }
  pin_packages(result, payload);

  const auto provider = resolve(result, library.path);
  if (!provider)
    throw Error(ErrorKind::refused,
                fmt::format("dpkg's settings in the image keep {} from its place", library.path.str()));
  remove_leftovers(result, provider->path, soname, shipped, mended);
  run_ldconfig(result, [&](std::string_view name) { return name.starts_with("libionic") || shipped.contains(name); });
  relink_strays(result, environment, provider->path, soname, mended);
  assert_swapped(read_image_facts(result, environment), payload);

  if (!removed.empty())
    plan.findings.push_back(
        {"other-bundles-removed", Severity::note, "removed what belonged to other bundles", removed});
  if (!mended.empty())
    plan.findings.push_back(
        {"other-copies-removed", Severity::note, "other copies of libionic were in the way", mended});
  return plan;
}

void assert_swapped(const ImageFacts& result, const Payload& payload) {
  const auto refusal = [](const std::string& why) { return Error(ErrorKind::refused, "in the result, " + why); };
  for (const auto& deb : payload.packages) {
    const auto version = result.version_of(deb.name());
    if (is_bundle_package(deb.name()) && version != deb.version()) {
      throw refusal(
          fmt::format("{} would be at {}, not {}", deb.name(), version.value_or("no version"), deb.version()));
    }
  }
  for (const auto& finding : judge_image(result, {})) {
    if (finding.severity != Severity::error && finding.id != "provider-modified") continue;
    throw refusal(fmt::format("{}: {}", finding.message, join(finding.evidence, "; ")))
        .hint("choose a bundle that was built for this image's libibverbs and glibc");
  }
  if (result.provider() != nullptr &&
      result.provider()->library.file.path.name() != payload.provider_file().path.name()) {
    throw refusal("libibverbs would still load " + result.provider()->path());
  }
}

}  // namespace ainic
