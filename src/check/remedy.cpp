#include "check/remedy.h"

#include <algorithm>

#include "check/host_providers.h"
#include "check/pair_rules.h"
#include "image/image_name.h"
#include "tree/directory_tree.h"

namespace ainic {
namespace {

/// A new tag beside the image's own.
Strings destination_for(const OpenedImage& opened) {
  if (!opened.image) {
    return dynamic_cast<const DirectoryTree*>(opened.tree.get()) != nullptr ? Strings{"--in-place"} : Strings();
  }
  const std::string& identity = opened.image->identity;
  const std::string tag = identity.substr(identity.rfind(':') + 1), new_tag = tag.empty() ? "ainic" : tag + "-ainic";
  if (identity.starts_with("oci:")) {
    const auto directory = opened.name.starts_with("oci:") ? cut(cut(opened.name, ":").second, ":").first : opened.name;
    return {"-o", "oci:" + std::string(directory) + ":" + new_tag};
  }
  const ImageName name = ImageName::parse(opened.name);
  if (name.is_file()) {
    const auto file =
        name.place == "-" ? "image" : std::string(cut(fs::path(name.place).filename().string(), ".tar").first);
    const bool is_oci = name.transport == ImageTransport::oci_archive;
    return {"-o", (is_oci ? "oci-archive:" : "docker-archive:") + file + "-ainic.tar"};
  }
  // Few users may push to the Docker Hub repository that they pull from; without -o, swap tags in the local daemon.
  if (!identity.starts_with("docker://") || identity.starts_with("docker://docker.io/")) return {};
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

}  // namespace

std::string remedy_for(const OpenedImage& image, const Strings& arguments) {
  if (!image.launcher.empty() && launcher_of_sealed_image(image.name)) {
    return shell_command(inject_command(image.name, image.launcher, arguments));
  }
  if (const auto file = environment_variable("APPTAINER_CONTAINER"); file && image.name == "/")
    return shell_command(inject_command(*file, "apptainer", arguments)) + "   # outside the container";
  Strings words{"ainic", "swap", image.name};
  for (const auto& more : {destination_for(image), arguments}) words.insert(words.end(), more.begin(), more.end());
  return shell_command(words);
}

std::string remedy_for(const OpenedImage& image, const ImageFacts& facts, const HostFacts& host,
                       const Strings& arguments) {
  if (image.name == "/" || !needs_hosts_provider(facts, host)) return remedy_for(image, arguments);
  Strings own = without_options(arguments, {"--host", "--node", "--via", "--bundle"});
  own.emplace_back("--from-host");
  return remedy_for(image, own) + (host.folder.empty() ? "   # on a compute node" : "");
}

}  // namespace ainic
