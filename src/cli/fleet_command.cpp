#include "base/error.h"
#include "base/file.h"
#include "base/url.h"
#include "check/image_judge.h"
#include "check/remedy.h"
#include "cli/cluster_options.h"
#include "cli/commands.h"
#include "cli/image_options.h"
#include "fleet/image_fit.h"
#include "fleet/make_launcher.h"
#include "fleet/survey.h"
#include "fleet/views.h"
#include "report/report.h"

namespace ainic {
namespace {

struct FleetOptions {
  ClusterOptions cluster;
  Strings snapshots;
  std::string image, repository;
  OpenOptions open;
  Strings swap_options;  ///< Those that a suggested swap has to repeat.
  std::string save, since, html, prometheus;
  bool labels = false;
};

void judge_image_option(const FleetOptions& options, const OpenedImage& image, const ImageJudge& judge,
                        Assessment& assessment) {
  const auto swap_command = [&](Strings choice) {
    choice.insert(choice.end(), options.swap_options.begin(), options.swap_options.end());

    return remedy_for(image, choice);
  };
  judge_image_on_fleet(judge, swap_command, assessment);
}

Report run_fleet(const FleetOptions& options, bool strict) {
  const auto cluster = options.cluster.cluster();
  if (!cluster && options.snapshots.empty()) {
    throw Error("no nodes were named").hint("give --slurm, --kubernetes, --ssh HOSTS, or a folder of snapshots");
  }
  // Whatever can fail here does so before the nodes are troubled. --save may be about to replace the earlier snapshots.
  std::optional<AtomicFile> page, metrics;
  if (!options.html.empty()) page.emplace(options.html);
  if (!options.prometheus.empty()) metrics.emplace(options.prometheus);
  const Fleet earlier = options.since.empty() ? Fleet() : survey_snapshots({options.since});
  const OpenedImage image = options.image.empty() ? OpenedImage() : open_image(options.image, options.open);
  std::optional<ImageJudge> judge;
  const NodeRules rules = options.image.empty() ? NodeRules() : image_rules(judge.emplace(image));

  Assessment assessment{.fleet = cluster ? survey_cluster(*make_launcher(*cluster), options.save, rules)
                                         : survey_snapshots(options.snapshots, options.save, rules),
                        .strict = strict};
  if (judge) judge_image_option(options, image, *judge, assessment);
  if (!options.since.empty()) compare_with(earlier, assessment);

  const bool via_slurm = cluster && cluster->via == Cluster::Via::slurm;
  Report report = fleet_report(assessment, options.labels ? LabelAdvice::always
                                           : via_slurm    ? LabelAdvice::none
                                                          : LabelAdvice::if_short);
  if (page) {
    page->write(fleet_page(assessment, report));
    page->commit();
  }
  if (metrics) {
    metrics->write(fleet_metrics(assessment));
    metrics->commit();
  }
  report.data = fleet_json(assessment);
  return report;
}

}  // namespace

void add_fleet_command(CommandLine& command_line) {
  Command& command = command_line.add(
      "fleet", "Judge every node of a cluster, and name those that differ from the rest",
      {"ainic fleet --slurm 'gpu[001-128]' --save today --since yesterday",
       "ainic fleet --kubernetes feature.node.kubernetes.io/amd-nic=true --labels",
       "ainic fleet --ssh hosts.txt --image rocm/jax-training:maxtext-v26.7", "ainic fleet today --html fleet.html"});
  auto& options = command.values<FleetOptions>();
  Option snapshots =
      command.option("snapshots", options.snapshots, "Saved snapshots, or folders of them").value_name("PATH");
  for (const Option means : options.cluster.add_to(command, 30)) snapshots.excludes(means);
  add_image_argument(command, options.image, options.open, "--image").value_name("IMAGE");
  const Option repository = add_repository_option(command, options.repository);
  command.option("--save", options.save, "Keep each node's snapshot in this folder").value_name("DIR");
  command.option("--since", options.since, "Show what has changed since these snapshots").value_name("DIR");
  command.option("--html", options.html, "Also write a page with a map of nodes by rails").value_name("FILE");
  command.option("--prometheus", options.prometheus, "Also write metrics for node_exporter").value_name("FILE");
  command.flag("--labels", options.labels, "Print the commands that label the nodes in Kubernetes, however long");
  command.judges([&, repository] {
    if (repository.given()) options.swap_options = {"--repo=" + without_credentials(options.repository)};
    return run_fleet(options, command.strict());
  });
}

}  // namespace ainic
