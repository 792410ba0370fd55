#include "image/open.h"

#include "base/error.h"
#include "base/url.h"
#include "image/layout.h"
#include "image/read_layers.h"
#include "image/registry.h"
#include "tree/directory_tree.h"

namespace ainic {
namespace {

OpenedImage with_layers(const std::string& name, Image image) {
  return {.name = name, .environment = image.environment(), .image = std::move(image)};
}

OpenedImage locate_path(const std::string& name, const OpenOptions& options) {
  if (fs::exists(fs::path(name) / "oci-layout")) return with_layers(name, open_layout(name, {}, options.platform));
  const auto tree = std::make_shared<DirectoryTree>(name);
  if (!resolve(*tree, "/etc") && !resolve(*tree, "/usr"))
    throw Error("it is neither an OCI layout nor a root file system");
  return {.name = name, .tree = tree, .environment = tree->is_running_system() ? current_environment() : Environment()};
}

}  // namespace

OpenedImage locate_image(const std::string& name, const OpenOptions& options) try {
  const auto [transport, rest] = cut(name, ":");
  if (transport == "oci") {
    const auto [directory, tag] = cut(rest, ":");
    return with_layers(name, open_layout(directory, std::string(tag), options.platform));
  }
  if (name.starts_with('/') || name.starts_with('.') || fs::exists(name)) return locate_path(name, options);
  const auto reference = Reference::parse(name.starts_with("docker://") ? rest.substr(2) : name);
  return with_layers(name, open_registry_image(reference, options.platform));
} catch (const Error& error) {
  throw error.within("cannot read " + without_credentials(name));
}

void read_files(OpenedImage& opened, const OpenOptions& options) try {
  if (!opened.image) return;
  const auto tree = std::make_shared<ImageTree>();
  if (options.quick) {
    opened.unread_layers = push_top_layers(*tree, *opened.image);
  } else {
    push_layers(*tree, *opened.image);
  }
  opened.tree = tree;
} catch (const Error& error) {
  throw error.within("cannot read " + opened.name);
}

OpenedImage open_image(const std::string& name, const OpenOptions& options) {
  OpenedImage opened = locate_image(name, options);
  read_files(opened, options);
  return opened;
}

std::unique_ptr<Destination> open_destination(const std::string& name) {
  const auto [transport, rest] = cut(name, ":");
  if (transport == "oci" && !rest.empty()) {
    const auto [directory, tag] = cut(rest, ":");
    return layout_destination(directory, std::string(tag));
  }
  if (name.starts_with("docker://")) return registry_destination(Reference::parse(rest.substr(2)));
  throw Error("cannot write to " + name).hint("name a registry as docker://REF, or a layout as oci:FOLDER[:TAG]");
}

}  // namespace ainic
