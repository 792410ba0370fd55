#include "check/remedy.h"

#include "image/image_name.h"
#include "tree/directory_tree.h"

namespace ainic {
namespace {

/// A new tag beside the image's own.
Strings destination_for(const OpenedImage& opened) {
  if (!opened.image)
    return dynamic_cast<const DirectoryTree*>(opened.tree.get()) != nullptr ? Strings{"--in-place"} : Strings();
  const std::string& identity = opened.image->identity;
  const std::string tag = identity.substr(identity.rfind(':') + 1), new_tag = tag.empty() ? "ainic" : tag + "-ainic";
  if (identity.starts_with("oci:")) {
    const auto directory = opened.name.starts_with("oci:") ? cut(cut(opened.name, ":").second, ":").first : opened.name;
    return {"-o", "oci:" + std::string(directory) + ":" + new_tag};
  }
  if (const ImageName name = ImageName::parse(opened.name); name.is_file()) {
    const auto file =
        name.place == "-" ? "image" : std::string(cut(fs::path(name.place).filename().string(), ".tar").first);
    const bool is_oci = name.transport == ImageTransport::oci_archive;
    return {"-o", (is_oci ? "oci-archive:" : "docker-archive:") + file + "-ainic.tar"};
  }
  // Few users may push to the Docker Hub repository that they pull from; without -o, swap tags in the local daemon.
  if (!identity.starts_with("docker://") || identity.starts_with("docker://docker.io/")) return {};
  if (!opened.name.starts_with("docker://") || contains(opened.name, "#")) {
    return {"-o", identity.substr(0, identity.rfind(':') + 1) + new_tag};
  }
  Reference reference = Reference::parse(cut(opened.name, "://").second);
  reference.tag = new_tag;
  reference.digest.reset();
  return {"-o", "docker://" + reference.str()};
}

}  // namespace

std::string remedy_for(const OpenedImage& image, const Strings& arguments) {
  if (!image.launcher.empty() && launcher_of_sealed_image(image.name)) {
    return shell_command({"ainic", "inject", image.name, "--format", image.launcher});
  }
  Strings words{"ainic", "swap", image.name};
  for (const auto& more : {destination_for(image), arguments}) words.insert(words.end(), more.begin(), more.end());
  return shell_command(words);
}

}  // namespace ainic
