#include "swap/preconditions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "inspect/apt_state.h"
#include "package/relation.h"
#include "swap/maintainer_script.h"

namespace ainic {
namespace {

using Packages = std::vector<const Stanza*>;

std::string title_of(const Stanza& package) { return package.get("Package") + " " + package.get("Version"); }

Error unknown_effect(const Stanza& package, std::string_view file, std::string_view command) {
  return Error(ErrorKind::refused, fmt::format("the {} of {} does what a swap cannot reproduce without running it: {}",
                                               file, title_of(package), command))
      .hint("add --run-scripts to have a builder run dpkg in the image, or --dockerfile DIR to build it yourself");
}

void require_known_script(const Stanza& package, const char* name, std::string_view script) {
  if (const auto effects = read_script(script); !effects.unknown.empty()) {
    throw unknown_effect(package, std::string(name) + " script", effects.unknown);
  }
}

void require_known_scripts(const Deb& deb) {
  for (const char* name : {"preinst", "postinst", "prerm", "postrm", "config"}) {
    const auto script = deb.control_files.find(name);
    if (script != deb.control_files.end()) require_known_script(deb.control, name, script->second.content);
  }
  const auto triggers = deb.control_files.find("triggers");
  if (triggers == deb.control_files.end()) return;
  for (const auto line : lines(triggers->second.content)) {
    const auto words = split(cut(line, "#").first);
    const bool is_ldconfig = words.size() == 2 && words[0].starts_with("activate") && words[1] == "ldconfig";
    if (!words.empty() && !is_ldconfig) throw unknown_effect(deb.control, "triggers file", line);
  }
}

bool is_met(const Alternatives& alternatives, const Packages& packages) {
  return std::ranges::any_of(alternatives, [&](const Relation& relation) {
    return std::ranges::any_of(packages, [&](const Stanza* package) { return relation.is_met_by(*package); });
  });
}

Error unmet_need(const Stanza& package, const Alternatives& need, const Packages& packages) {
  const auto other =
      std::ranges::find(packages, need[0].name, [](const Stanza* candidate) { return candidate->get("Package"); });
  return Error(ErrorKind::refused,
               fmt::format("{} depends on {}, but the image would have {}", title_of(package), describe(need),
                           other == packages.end() ? "no " + need[0].name : title_of(**other)))
      .hint(need[0].name == "ionic-common"
                ? "give the bundle's ionic-common too, with --from"
                : "choose a bundle that was built for this image's packages, or change those in the image first");
}

std::optional<std::string> clash_of(const Stanza& package, const Stanza& other) {
  for (const char* field : {"Breaks", "Conflicts"}) {
    if (contains(package.text(), field) && names_package(parse_relations(package.get(field)), other)) {
      return fmt::format("{} has '{}' on {}", title_of(package), field, title_of(other));
    }
  }
  return std::nullopt;
}

/// Why a package that stays could not stay beside the new ones.
std::optional<Error> objection_of(const Stanza& staying, const Packages& before, const Packages& after,
                                  const Packages& incoming) {
  for (const Stanza* added : incoming) {
    auto clash = clash_of(staying, *added);
    if (!clash) clash = clash_of(*added, staying);
    if (clash) return Error(ErrorKind::refused, *clash).hint("remove or upgrade that package in the image first");
  }
  const auto mentions = [&](const Stanza* added) { return contains(staying.text(), added->get("Package")); };
  if (!contains(staying.text(), "ionic") && std::ranges::none_of(incoming, mentions)) return std::nullopt;
  for (const auto& need : needs_of(staying)) {
    if (!is_met(need, after) && is_met(need, before)) return unmet_need(staying, need, after);
  }
  return std::nullopt;
}

}  // namespace

void require_known_removal(const Tree& tree, const Stanza& installed) {
  for (const char* name : {"prerm", "postrm"}) {
    require_known_script(installed, name, read_text(tree, info_path(installed, name)).value_or(""));
  }
}

Strings check_relations(const DpkgDatabase& dpkg, const std::vector<Deb>& packages) {
  Packages before, incoming;
  for (const auto& package : dpkg.packages()) {
    if (is_installed(package) && dpkg.is_native(package)) before.push_back(&package);
  }
  for (const auto& deb : packages) {
    if (!dpkg.is_native(deb.control)) {
      throw Error(fmt::format("{} is built for {}, but the image is {}", title_of(deb.control),
                              deb.control.get("Architecture"), dpkg.architecture()));
    }
    incoming.push_back(&deb.control);
  }
  Packages staying = before;
  std::erase_if(staying, [&](const Stanza* package) {
    return std::ranges::count(packages, package->get("Package"), &Deb::name) > 0;
  });
  Packages after = staying;
  after.insert(after.end(), incoming.begin(), incoming.end());

  Strings leaving;
  for (const Stanza* package : staying) {
    auto objection = objection_of(*package, before, after, incoming);
    if (!objection) continue;
    if (!is_bundle_package(package->get("Package"))) throw Error(*objection);
    leaving.push_back(package->get("Package"));
    std::erase(after, package);
  }
  for (const Stanza* package : incoming) {
    for (const auto& need : needs_of(*package)) {
      if (!is_met(need, after)) throw unmet_need(*package, need, after);
    }
  }
  return leaving;
}

Strings check_preconditions(const Tree& tree, const std::vector<Deb>& packages) {
  if (!names_in(tree, "/var/lib/dpkg/updates").empty()) {
    throw Error(ErrorKind::refused, "dpkg was interrupted in this image, and its database is not up to date")
        .hint("run 'dpkg --configure -a' in the image first");
  }
  const DpkgDatabase dpkg(tree);
  Strings leaving = check_relations(dpkg, packages);
  for (const auto& deb : packages) {
    require_known_scripts(deb);
    if (const Stanza* old = dpkg.find_installed(deb.name())) require_known_removal(tree, *old);
  }
  for (const auto& name : leaving) require_known_removal(tree, *dpkg.find(name));
  return leaving;
}

}  // namespace ainic
