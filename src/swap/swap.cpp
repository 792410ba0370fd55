#include "swap/swap.h"

#include <fmt/core.h>

#include "bundle/package_index.h"
#include "check/check.h"
#include "check/pair_rules.h"
#include "host/rules.h"
#include "image/append_layer.h"
#include "image/read_layers.h"
#include "inspect/image_report.h"
#include "swap/plan.h"

namespace ainic {
namespace {

void require_host_to_choose_for(const HostFacts& host) {
  if (!selected_devices(host).empty()) return;
  throw Error(fmt::format("{} has no AINIC in use, so no bundle can be chosen for it",
                          host.is_this_machine ? "this machine" : "the host"))
      .hint(fmt::format("name one with --bundle, or take a snapshot on a compute node ({}) and pass it with --host",
                        snapshot_command));
}

Payload obtain_payload(const SwapRequest& request, const Repository& repository, const Tree& tree,
                       const ImageFacts& image, const HostFacts& host) {
  const DpkgDatabase dpkg(tree);
  if (!dpkg.exists()) throw Error(ErrorKind::refused, "the image has no dpkg database to install packages in");
  if (!image.codename) throw Error("the image's /etc/os-release has no VERSION_CODENAME to choose packages by");
  const BundleShelf shelf{repository, request.keyring, *image.codename, dpkg};
  return request.bundle.empty() ? shelf.choose_for(host) : shelf.take(request.bundle);
}

/// An image may well be meant for other hosts than this machine, but not for others than the one named.
Findings judge_against_host(const ImageFacts& result, const HostFacts& host) {
  Findings findings = judge_fit(result.verbs.providers, host, {});
  for (auto& finding : findings) {
    if (finding.severity == Severity::error && !host.is_this_machine) {
      throw Error(ErrorKind::refused, "that bundle does not fit: " + finding.message)
          .hint("leave out --bundle to have one chosen for the host");
    }
    finding.severity = Severity::warning;
  }
  return findings;
}

LayerNote layer_note(const Image& base, const Payload& payload) {
  const auto version = payload.libionic().version();
  return {fmt::format("ainic swap: {}libionic1 {}", payload.bundle ? "bundle " + *payload.bundle + ", " : "", version),
          {{"ainic.bundle", payload.bundle.value_or("")},
           {"ainic.libionic", version},
           {"org.opencontainers.image.base.digest", base.manifest.descriptor.digest.str()}}};
}

/// From the very bytes that will be written, through the reader that `inspect` uses.
ImageFacts read_back(const OpenedImage& base, const Image& swapped) {
  ImageTree tree = dynamic_cast<const ImageTree&>(*base.tree);
  push_layers(tree, swapped, swapped.layers.size() - 1);
  return read_image_facts(tree, swapped.environment());
}

}  // namespace

Report swap_bundle(const SwapRequest& request, const HostFacts& host) {
  // Whatever can fail quickly comes before the layers are read.
  if (request.bundle.empty()) require_host_to_choose_for(host);
  const Repository repository(request.repository);
  if (!request.bundle.empty()) require_bundle(repository, request.bundle);
  const auto destination = open_destination(request.destination);
  OpenedImage base = locate_image(request.image, request.open);
  if (!base.image) throw Error(request.image + " has no layers to add one to");
  if (destination->identity() == base.image->identity && !request.overwrite) {
    throw Error(ErrorKind::refused, "the destination is the image's own tag")
        .hint("name another tag with -o, or add --overwrite");
  }
  destination->check_writable();

  read_files(base, request.open);
  const ImageFacts before = facts_of(base);
  const Payload payload = obtain_payload(request, repository, *base.tree, before, host);
  const Plan plan = plan_swap(*base.tree, base.environment, payload);
  const Image swapped = append_layer(*base.image, layer_archive(plan.changes), layer_note(*base.image, payload));
  const ImageFacts after = read_back(base, swapped);
  assert_swapped(after, payload);

  Report report{.headline = fmt::format("wrote {}: {}", request.destination, image_summary(after)),
                .findings = payload.findings,
                .judges = false};
  append(report.findings, plan.findings);
  append(report.findings, judge_against_host(after, host));
  destination->write(swapped);

  std::vector<Strings> rows;
  Json packages = Json::object();
  for (const auto& deb : payload.packages) {
    rows.push_back(
        {deb.name(), fmt::format("{} -> {}", before.version_of(deb.name()).value_or("(none)"), deb.version())});
    packages[deb.name()] = deb.version();
  }
  rows.push_back({"new layer", human_size(swapped.layers.back().size)});
  rows.push_back({"digest", swapped.top().descriptor.digest.str()});
  report.body = render_table(rows);
  report.data = {{"image", request.destination},
                 {"digest", swapped.top().descriptor.digest.str()},
                 {"packages", packages},
                 {"bundle", payload.bundle},
                 {"base_digest", base.image->manifest.descriptor.digest.str()},
                 {"layer", swapped.layers.back().json()}};
  return report;
}

}  // namespace ainic
