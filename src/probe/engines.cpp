#include "probe/engines.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "image/image_name.h"
#include "squashfs/sif.h"

namespace ainic {
namespace {

using Kind = EngineImage::Kind;

constexpr const char* kind_names[] = {"an image in a registry", "an image in a daemon", "an image in Podman's storage",
                                      "an OCI layout",          "an OCI archive",       "a Docker archive",
                                      "a root file system",     "a squashfs file",      "a SIF file"};

Strings operator+(Strings words, const Strings& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

std::string script_inside() { return fmt::format("{}/{}", kit_mount, kit_script); }
std::string kit_binding(const EngineJob& job) { return fmt::format("{}:{}", job.kit.string(), kit_mount); }

std::string pinned(const EngineImage& image) {
  const Reference reference = Reference::parse(image.place);
  return fmt::format("{}/{}@{}", reference.registry, reference.repository, image.digest);
}

/// Engines split a path at its colons, and Podman makes an image's name of it. So they get a link with a plain name.
std::string linked(const EngineJob& job) {
  const fs::path link = job.scratch / "ainic-live";
  if (!fs::is_symlink(link)) fs::create_symlink(job.image.place, link);
  return link.filename();
}

/// As containers-transports(5) has it.
std::string transport_name(const EngineJob& job) {
  const EngineImage& image = job.image;
  if (image.kind == Kind::registry) return "docker://" + pinned(image);
  if (image.kind == Kind::daemon) return "docker-daemon:" + image.place;
  const char* transport = image.kind == Kind::layout        ? "oci"
                          : image.kind == Kind::oci_archive ? "oci-archive"
                                                            : "docker-archive";
  return fmt::format("{}:{}{}{}", transport, linked(job), image.tag.empty() ? "" : ":", image.tag);
}

Strings docker_options(const EngineJob& job) {
  Strings words{"run",
                "--rm",
                "--interactive",
                "--network=host",
                "--security-opt=label=disable",
                "--volume=" + kit_binding(job) + ":ro",
                "--entrypoint=/bin/sh"};
  for (const auto& device : job.devices) words.push_back("--device=" + device);
  return words;
}

Strings run_in_docker(const EngineJob& job) {
  const std::string name = job.image.kind == Kind::registry ? pinned(job.image) : job.image.place;
  return docker_options(job) + Strings{"--ulimit=memlock=-1", name, script_inside()};
}

Strings run_in_podman(const EngineJob& job) {
  const Kind kind = job.image.kind;
  const bool is_stored = kind == Kind::daemon || kind == Kind::podman_storage;
  const Strings image = kind == Kind::folder ? Strings{"--rootfs", job.image.place + ":O"}
                                             : Strings{is_stored ? job.image.place : transport_name(job)};
  // Without its user's groups, a rootless container could not open the GPUs.
  return docker_options(job) + Strings{"--group-add=keep-groups"} + image + Strings{script_inside()};
}

Strings run_in_apptainer(const EngineJob& job) {
  const bool is_native =
      job.image.kind == Kind::folder || job.image.kind == Kind::squashfs || job.image.kind == Kind::sif;
  return {"--nocolor",
          "exec",
          "--cleanenv",
          "--no-home",
          "--no-mount=cwd",
          "--pwd=/",
          "--bind=" + kit_binding(job) + ":ro",
          is_native ? job.image.place : transport_name(job),
          "/bin/sh",
          script_inside()};
}

fs::path squashfs_for(const EngineJob& job) {
  return job.image.kind == Kind::squashfs ? fs::path(job.image.place) : job.scratch / "image.sqsh";
}

Strings import_for_enroot(const EngineJob& job) {
  if (job.image.kind == Kind::squashfs) return {};
  const Strings words{"import", "--output", squashfs_for(job)};
  if (job.image.kind == Kind::daemon) return words + Strings{"dockerd://" + job.image.place};
  const Reference reference = Reference::parse(job.image.place);
  const std::string registry = reference.registry == "docker.io" ? "" : reference.registry + "#";
  return words + Strings{fmt::format("docker://{}{}:{}", registry, reference.repository, reference.version())};
}

Strings run_in_enroot(const EngineJob& job) {
  Strings words{"start", "--rc", job.kit / kit_script, "--mount", kit_binding(job)};
  for (const auto& device : job.devices) words.insert(words.end(), {"--mount", device + ":" + device});
  return words + Strings{squashfs_for(job)};
}

/// Empty when it can be used.
std::string objection_to(const ContainerEngine& engine, const EngineImage& image) {
  if (!find_program(engine.program)) return "is not installed";
  if (std::ranges::count(engine.kinds, image.kind) == 0) {
    return fmt::format("cannot run {}", kind_names[static_cast<int>(image.kind)]);
  }
  // Docker's client is often there for users who may not use its daemon.
  if (engine.run == run_in_docker &&
      run_process({.arguments = {engine.program, "version"}, .time_limit = std::chrono::seconds(10)}).status != 0) {
    return "gets no answer from its daemon";
  }
  return {};
}

Kind kind_of_file(const ImageName& name, const OpenedImage& opened) {
  if (fs::is_directory(name.place)) return opened.image ? Kind::layout : Kind::folder;
  if (!fs::is_regular_file(name.place)) throw Error("an image that comes through a pipe cannot be started");
  if (opened.image) return name.transport == ImageTransport::oci_archive ? Kind::oci_archive : Kind::docker_archive;
  return is_sif(PeekableSource(file_source(name.place)).peek(512)) ? Kind::sif : Kind::squashfs;
}

}  // namespace

EngineImage EngineImage::of(const OpenedImage& opened) {
  const ImageName name = ImageName::parse(opened.name);
  if (opened.image && opened.image->identity.starts_with("docker://")) {
    return {.kind = Kind::registry, .place = name.place, .digest = opened.image->top().descriptor.digest.str()};
  }
  if (opened.image && opened.image->identity.starts_with("docker-daemon:")) {
    return {name.transport == ImageTransport::podman ? Kind::podman_storage : Kind::daemon, name.place};
  }
  return {kind_of_file(name, opened), fs::absolute(name.place), name.tag};
}

const std::vector<ContainerEngine>& engines() {
  using enum EngineImage::Kind;
  static const std::vector<Kind> for_apptainer{registry,       daemon, layout,   oci_archive,
                                               docker_archive, folder, squashfs, sif};
  static const std::vector<ContainerEngine> all{
      {"docker", {registry, daemon}, run_in_docker},
      {"podman", {registry, daemon, podman_storage, layout, oci_archive, docker_archive, folder}, run_in_podman},
      {"enroot", {registry, daemon, squashfs}, run_in_enroot, import_for_enroot},
      {"apptainer", for_apptainer, run_in_apptainer},
      {"singularity", for_apptainer, run_in_apptainer}};
  return all;
}

Strings engine_names() {
  Strings names;
  for (const auto& engine : engines()) names.emplace_back(engine.program);
  return names;
}

const ContainerEngine& choose_engine(const EngineImage& image, const std::string& name) {
  Strings objections;
  for (const auto& engine : engines()) {
    if (!name.empty() && name != engine.program) continue;
    const std::string objection = objection_to(engine, image);
    if (objection.empty()) return engine;
    objections.push_back(fmt::format("{} {}", engine.program, objection));
  }
  throw Error("no container engine can run the image here: " + join(objections, "; "))
      .hint("mount ainic into the job's container, and run it there with no image");
}

}  // namespace ainic
