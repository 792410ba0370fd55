#include "check/remedy.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.h"
#include "check/host_providers.h"
#include "check/pair_rules.h"
#include "image/daemon.h"
#include "image/image_name.h"
#include "tree/directory_tree.h"

namespace ainic {
namespace {

std::string tag_after(const std::string& tag) { return tag.empty() ? "ainic" : tag + "-ainic"; }

/// The image gets a name in it, or `docker load` would leave only an id. `original` is REPOSITORY[:TAG].
Strings to_docker_archive(const std::string& stem, const std::string& original) {
  const auto [last, tag] = cut(std::string_view(original).substr(original.rfind('/') + 1), ":");
  std::string words = to_lower(last);
  std::ranges::replace_if(
      words, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  const auto parts = split(words);
  const auto repository = parts.empty() ? "image" : join({parts.begin(), parts.end()}, "-");
  return {"-o", fmt::format("docker-archive:{}-ainic.tar:{}:{}", stem, repository, tag_after(std::string(tag)))};
}

bool daemon_answers() try {
  Daemon::connect(DaemonKind::any);
  return true;
} catch (const Error&) {
  return false;
}

/// A new tag beside the image's own.
Strings destination_for(const OpenedImage& opened) {
  if (!opened.image) {
    return dynamic_cast<const DirectoryTree*>(opened.tree.get()) != nullptr ? Strings{"--in-place"} : Strings();
  }
  const std::string& identity = opened.image->identity;
  const std::string new_tag = tag_after(identity.substr(identity.rfind(':') + 1));
  if (identity.starts_with("oci:")) {
    const auto directory = opened.name.starts_with("oci:") ? cut(cut(opened.name, ":").second, ":").first : opened.name;
    return {"-o", "oci:" + std::string(directory) + ":" + new_tag};
  }
  const ImageName name = ImageName::parse(opened.name);
  if (name.is_file()) {
    auto stem = name.place == "-" ? "image" : std::string(cut(fs::path(name.place).filename().string(), ".tar").first);
    std::ranges::replace(stem, ':', '-');
    if (name.transport == ImageTransport::oci_archive) {
      return {"-o", fmt::format("oci-archive:{}-ainic.tar:{}", stem, tag_after(name.tag))};
    }
    return to_docker_archive(stem, name.tag.empty() || name.tag.starts_with('@') ? stem : name.tag);
  }
  if (!identity.starts_with("docker://")) return {};
  // Few users may push to the Docker Hub repository that they pull from; without -o, swap tags in the local daemon.
  if (identity.starts_with("docker://docker.io/")) {
    if (daemon_answers()) return {};
    return to_docker_archive(std::string(cut(opened.short_name, ":").first), opened.short_name);
  }
  // The registry as the user spells it, which is how its credentials and certificates are filed.
  Reference reference = Reference::parse(name.place);
  reference.tag = new_tag;
  reference.digest.reset();
  return {"-o", "docker://" + reference.str()};
}

/// Each of these options is followed by its value.
Strings without_options(const Strings& arguments, const Strings& options) {
  Strings kept;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (std::ranges::count(options, arguments[i]) > 0) {
      ++i;
    } else {
      kept.push_back(arguments[i]);
    }
  }
  return kept;
}

/// One injection serves nodes of every kind, so it is not tied to one kind's bundle.
Strings inject_command(const std::string& image, const std::string& launcher, const Strings& arguments) {
  Strings words{"ainic", "inject", image, "--format", launcher};
  if (launcher == "enroot") words.emplace_back("--install");
  std::ranges::copy(without_options(arguments, {"--bundle"}), std::back_inserter(words));
  return words;
}

bool needs_hosts_provider(const ImageFacts& image, const HostFacts& host) {
  // That of Ubuntu 22.04 and 24.04, and so of every bundle on record.
  constexpr int bundles_private_abi = 34;
  const auto wanted = image.verbs.libibverbs ? image.verbs.libibverbs->private_abi : std::nullopt;
  if (!wanted || wanted == bundles_private_abi) return false;
  if (!host.folder.empty()) {
    const auto providers = providers_of_host(DirectoryTree(host.folder));
    return std::ranges::any_of(providers, [&](const Provider& own) {
      return own.private_abi == wanted && verdict_of(judge_fit({own}, host, {})) != Verdict::fail;
    });
  }
  // A bundle that is published for a later distribution is built for that one's libibverbs.
  const auto has_build = [&](const Bundle& bundle) { return bundle.packages.contains(image.codename.value_or("")); };
  const bool is_distributions = image.version_of("libibverbs1") &&
                                image.verbs.libibverbs->library.file.path.parent().name().ends_with("-linux-gnu");
  return !is_distributions || std::ranges::none_of(Catalogue::known().bundles, has_build);
}

/// Of a host whose NICs have several ABIs, those with the commonest. Empty for any other host.
Strings nics_of_commonest_abi(const HostFacts& host) {
  std::map<int, Strings> by_abi;
  for (const HostDevice* device : selected_devices(host)) {
    if (device->abi_version) by_abi[*device->abi_version].push_back(device->name);
  }
  if (by_abi.size() < 2) return {};
  return std::ranges::max_element(by_abi, {}, [](const auto& entry) { return entry.second.size(); })->second;
}

bool is_sealed(const OpenedImage& image) { return !image.launcher.empty() && launcher_of_sealed_image(image.name); }

}  // namespace

std::string remedy_for(const OpenedImage& image, Strings arguments) {
  if (image.platform != OpenOptions().platform) arguments.insert(arguments.end(), {"--platform", image.platform});
  if (is_sealed(image)) return shell_command(inject_command(image.name, image.launcher, arguments));
  if (const auto file = environment_variable("APPTAINER_CONTAINER"); file && image.name == "/")
    return shell_command(inject_command(*file, "apptainer", arguments)) + "   # outside the container";
  Strings words{"ainic", "swap", image.name};
  for (const auto& more : {destination_for(image), arguments}) words.insert(words.end(), more.begin(), more.end());
  return shell_command(words);
}

std::string remedy_for(const OpenedImage& image, const ImageFacts& facts, const HostFacts& host,
                       const Strings& arguments) {
  std::string selection;
  if (const Strings nics = nics_of_commonest_abi(host); !nics.empty()) {
    if (is_sealed(image)) return "bring the host's NICs under one driver: an injection refuses a node with two ABIs";
    // No libionic serves both ABIs, so a swap for all of the NICs would be refused.
    selection = "export NCCL_IB_HCA=" + shell_quote("=" + join(nics, ",")) + "; ";
  }
  if (image.name == "/" || !needs_hosts_provider(facts, host)) {
    return selection + remedy_for(image, arguments) + (selection.empty() ? "" : "   # jobs need that variable too");
  }
  Strings own = without_options(arguments, {"--host", "--node", "--via", "--bundle"});
  own.emplace_back("--from-host");
  return selection + remedy_for(image, own) + (host.folder.empty() ? "   # on a compute node" : "");
}

}  // namespace ainic
