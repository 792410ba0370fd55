#include "check/image_rules.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

namespace ainic {
namespace {

std::string describe_route(const FoundLibrary& library) {
  return library.name == library.file.path ? library.name.str() : library.name.str() + " -> " + library.file.path.str();
}

Finding judge_missing_provider(const ImageFacts& image, const std::string& remedy) {
  const auto& verbs = image.verbs.libibverbs;
  if (!verbs) {
    return {"provider-missing",
            Severity::error,
            "the image has no libibverbs, so nothing would load an ionic provider",
            {"the loader finds neither libibverbs.so nor libibverbs.so.1"},
            fmt::format("install libibverbs in the image ({}), then: {}",
                        image.has_dpkg ? "apt-get install libibverbs1" : "dnf install libibverbs", remedy)};
  }
  if (!verbs->is_understood()) {
    return {"provider-unknown",
            Severity::warning,
            "it cannot be told where this libibverbs looks for providers",
            {describe_route(verbs->library)},
            live_check,
            true};
  }
  Finding finding{"provider-missing", Severity::error, "libibverbs would find no ionic provider, and list no AINIC",
                  image.verbs.dead_ends, remedy};
  if (const auto version = image.version_of("libionic1")) {
    finding.evidence.push_back("yet dpkg lists libionic1 " + *version);
  }
  for (const auto& copy : image.other_copies) {
    if (contains(copy, "libionic")) finding.evidence.push_back("not loaded: " + copy);
  }
  return finding;
}

void judge_provider(const ImageFacts& image, const Provider& provider, const std::string& remedy, Findings& findings) {
  if (!provider.loads()) {
    findings.push_back({"provider-unloadable", Severity::error,
                        "the ionic provider cannot be loaded, so libibverbs would list no AINIC", provider.load_errors,
                        remedy});
  } else if (!provider.ops) {
    findings.push_back({"abi-unknown",
                        Severity::warning,
                        "the provider's ABI range cannot be read from its file",
                        {provider.path() + (provider.private_abi ? ": it has no single table of the known shape"
                                                                 : ": it does not call verbs_register_driver")},
                        live_check,
                        true});
  }
  if (provider.integrity == Integrity::modified) {
    findings.push_back(
        {"provider-modified",
         Severity::warning,
         fmt::format("the provider is not the file that {} {} shipped, so dpkg's version says nothing about it",
                     provider.package.value_or(""), provider.package_version.value_or("")),
         {describe_route(provider.library)},
         remedy});
  }
  if (const auto mode = provider.library.file.entry.mode; (mode & S_IROTH) == 0) {
    findings.push_back({"provider-private",
                        Severity::warning,
                        "not every user may read the provider, so it depends on the job's user whether it loads",
                        {fmt::format("{} has the mode {:o}", provider.path(), mode)},
                        remedy,
                        true});
  }
  if (!provider.loads() || !image.unverified.empty()) return;
  if (!image.rival_libibverbs.empty()) {
    findings.push_back({"libibverbs-rival", Severity::warning,
                        "a job may open another libibverbs, which would not load this provider", image.rival_libibverbs,
                        "remove that copy from the image, or run the job under 'ainic run' to see which is used",
                        true});
  }
  Strings evidence{"libibverbs opens " + describe_route(provider.library)};
  for (const auto& stray : stray_libionics(image, provider.library.file)) {
    evidence.push_back("also opened: " + describe_route(stray));
  }
  if (evidence.size() > 1) {
    findings.push_back({"provider-shadowed", Severity::error,
                        "libibverbs and RCCL would load different copies of libionic into one process", evidence,
                        remedy});
  }
}

std::optional<Finding> judge_sources(const ImageFacts& image, const std::string& remedy) {
  const auto version = image.version_of("libionic1");
  const AptState::Pin* pin = image.apt.deciding_pin();
  constexpr int downgrades_from = 1000;
  const bool is_pinned =
      version && pin != nullptr && pin->priority >= downgrades_from && pin->pin == "version " + *version;
  if (!version || is_pinned) return std::nullopt;
  Strings evidence;
  for (const auto& source : image.apt.sources) {
    if (source.enabled && (!source.bundle || source.bundle != image.bundle)) {
      evidence.push_back(source.file + ": " + source.uri);
    }
  }
  if (evidence.empty()) return std::nullopt;
  for (const auto& other : image.apt.pins) {
    evidence.push_back(fmt::format("{}: {} at priority {}", other.file, other.pin, other.priority));
  }
  if (!image.apt.holds.empty()) {
    evidence.push_back("held, which stops 'apt upgrade' alone: " + join(image.apt.holds, ", "));
  }
  return Finding{"stale-sources", Severity::warning,
                 fmt::format("a later apt command can replace libionic1 {} with that of another bundle", *version),
                 evidence, remedy};
}

}  // namespace

std::vector<FoundLibrary> stray_libionics(const ImageFacts& image, const Resolved& wanted) {
  std::vector<FoundLibrary> strays;
  const auto consider = [&](const std::optional<FoundLibrary>& library) {
    if (!library || library->file.is_same_file(wanted)) return;
    const auto is_same = [&](const FoundLibrary& other) { return other.file.path == library->file.path; };
    if (std::ranges::none_of(strays, is_same)) strays.push_back(*library);
  };
  for (const auto& provider : image.verbs.providers) {
    if (provider.loads()) consider(provider.library);
  }
  consider(image.libionic_by_name);
  for (const auto& rccl : image.rccl) consider(rccl.libionic);
  return strays;
}

Findings judge_image(const ImageFacts& image, const std::string& remedy) {
  Findings findings;
  const auto& verbs = image.verbs.libibverbs;
  if (verbs && !verbs->load_errors.empty()) {
    findings.push_back(
        {"libibverbs-unloadable", Severity::error, "libibverbs cannot be loaded", verbs->load_errors,
         fmt::format("reinstall it in the image ({})",
                     image.has_dpkg ? "apt-get install --reinstall libibverbs1" : "dnf reinstall libibverbs")});
  } else if (const Provider* provider = image.provider()) {
    judge_provider(image, *provider, remedy, findings);
  } else if (image.unverified.empty()) {
    findings.push_back(judge_missing_provider(image, remedy));
  }
  if (auto finding = judge_sources(image, remedy)) findings.push_back(std::move(*finding));
  return findings;
}

}  // namespace ainic
