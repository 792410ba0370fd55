#include "rccl/lint.h"

#include <fmt/core.h>

#include <algorithm>

#include "rccl/host_lint.h"
#include "rccl/prediction.h"
#include "rccl/variables.h"
#include "selection/gin_backend.h"

namespace ainic {
namespace {

void lint_names(const RcclInstallation& installation, const Environment& variables, Findings& findings) {
  Strings read_by_builds;
  for (const auto& rccl : installation.copies()) {
    std::ranges::copy(rccl.build.variables, std::back_inserter(read_by_builds));
  }
  for (const auto& [name, value] : variables) {
    const auto meant = meant_variable(name, read_by_builds);
    // Launchers set two spellings where releases disagree.
    if (!meant || setting_in(variables, *meant) == value) continue;
    findings.push_back({"variable-misspelt",
                        Severity::warning,
                        fmt::format("RCCL does not read {}; it reads {}", name, *meant),
                        {},
                        fmt::format("rename it to {}", *meant)});
  }
  for (const char* name : {"NCCL_IB_DISABLE", "NCCL_IB_GID_INDEX", "NCCL_IB_TC", "NCCL_IB_FIFO_TC", "NCCL_GIN_ENABLE",
                           "NCCL_DMABUF_ENABLE", "RCCL_AINIC_ROCE"}) {
    const Setting value = setting_in(variables, name);
    if (!value || value->empty() || value->starts_with("0x") || parse_integer<std::int64_t>(trim(*value))) continue;
    findings.push_back({"not-a-number", Severity::warning,
                        fmt::format("RCCL reads {}={} as {}", name, *value, integer_setting(value, 0))});
  }
}

void lint_switches(const Environment& variables, Findings& findings) {
  const bool disabled = integer_setting(setting_in(variables, "NCCL_IB_DISABLE"), 0) != 0;
  if (!disabled && !names_net(setting_in(variables, "NCCL_NET"), "Socket")) return;
  const char* name = disabled ? "NCCL_IB_DISABLE" : "NCCL_NET";
  findings.push_back({"ib-disabled",
                      Severity::error,
                      "RDMA is switched off, so nodes would talk over TCP",
                      {fmt::format("{}={}", name, variables.at(name))},
                      fmt::format("unset {}", name)});
}

void lint_plugins(const RcclInstallation& installation, const Environment& variables, Findings& findings) {
  // Without RCCL, this system is not the one in which the job will run.
  if (installation.is_own_system() && installation.copies().empty()) return;
  for (const auto& [name, kind] :
       {std::pair{"NCCL_NET_PLUGIN", "net"}, {"NCCL_GIN_PLUGIN", "gin"}, {"NCCL_RMA_PLUGIN", "rma"}}) {
    const std::string list = setting_in(variables, name).value_or("");
    if (list.empty() || to_lower(list) == "none" || installation.find_plugin(list, kind)) continue;
    Finding finding{"plugin-missing",
                    Severity::warning,
                    fmt::format("{} names a library that is not in {}; RCCL would carry on with a built-in backend",
                                name, installation.is_own_system() ? "this system" : "the image"),
                    {fmt::format("{}={}", name, list)},
                    fmt::format("unset {}", name)};
    if (list.starts_with('/') && !installation.is_own_system()) finding.fix = "mount it at launch, or: " + finding.fix;
    for (const auto& plugin : installation.image().plugins) finding.evidence.push_back("there is " + plugin);
    findings.push_back(std::move(finding));
  }
}

/// The rules that depend on the build.
class BuildLint {
public:
  BuildLint(const InstalledRccl& rccl, const RcclInstallation& installation, const HostFacts& host,
            const Environment& variables)
      : rccl_(rccl), installation_(installation), host_(host), variables_(variables), prediction_(with(variables)) {}

  Findings run(const std::string& swap_command) {
    if (prediction_.offered.may_be("unknown") && prediction_.gin.may_be("unknown")) return {};
    judge_libionic(swap_command);
    judge_net();
    judge_gin();
    return std::move(findings_);
  }

private:
  Prediction with(const Environment& variables) const { return predict(rccl_, installation_, host_, variables); }

  void add(const char* id, Severity severity, std::string message, std::string fix, Strings evidence = {}) {
    evidence.push_back(rccl_.build.path + ": " + describe(rccl_.build));
    findings_.push_back({id, severity, std::move(message), std::move(evidence), std::move(fix)});
  }

  void judge_libionic(const std::string& swap_command) {
    if (rccl_.build.needed_symbols.empty() || rccl_.can_use_libionic()) return;
    // It is only a matter of speed where RCCL would not open libionic, or would go on to the generic backend.
    const bool fatal = std::ranges::all_of(prediction_.offered.candidates, is_ainic_backend) &&
                       !prediction_.net.may_be("IB") && !prediction_.net.may_be("RCCL-ANP") &&
                       !prediction_.net.may_be("plugin");
    const Severity severity = fatal ? Severity::error : Severity::warning;
    const char* outcome = fatal ? "it would fall back to TCP, or crash" : "its AINIC backend cannot start";
    if (!rccl_.libionic) {
      return add("libionic-missing", severity,
                 fmt::format("RCCL finds neither libionic.so nor libionic.so.1, so {}", outcome), swap_command);
    }
    add("symbol-missing", severity,
        fmt::format("RCCL needs {}, which libionic lacks, so {}", join(rccl_.missing_symbols, " and "), outcome),
        swap_command, {"it opens " + *rccl_.libionic});
  }

  void judge_net() {
    const Forecast& offered = prediction_.offered;
    if (const auto wanted = setting_in(variables_, "NCCL_NET"); wanted && prediction_.net.may_be("error")) {
      const auto reason =
          std::ranges::find_if(prediction_.net.reasons, [](const auto& text) { return text.starts_with("NCCL_NET="); });
      const bool certain = prediction_.net.backend() == "error";
      if (reason != prediction_.net.reasons.end()) {
        add("net-unavailable", certain ? Severity::error : Severity::warning,
            fmt::format("RCCL {} fail to start: {}", certain ? "would" : "may", *reason), "unset NCCL_NET");
      }
    }
    const auto plugin = setting_in(variables_, "NCCL_NET_PLUGIN");
    if (!plugin || !offered.may_be("IB") || installation_.find_plugin(*plugin, "net")) return;
    Environment without = variables_;
    without.erase("NCCL_NET_PLUGIN");
    if (std::ranges::none_of(with(without).offered.candidates, is_ainic_backend)) return;
    add("ainic-path-off", Severity::warning,
        offered.backend() == "IB"
            ? fmt::format("NCCL_NET_PLUGIN={} turns this build's AINIC backend off, and leaves generic IB", *plugin)
            : fmt::format(
                  "NCCL_NET_PLUGIN={} may turn the AINIC backend off: it does in builds from before August 2026, "
                  "which look the same as later ones",
                  *plugin),
        "unset NCCL_NET_PLUGIN  # and keep launchers' hooks from setting it");
  }

  void judge_gin() {
    const GinGeneration generation = rccl_.build.gin;
    if (!gin_enabled(settings_of(variables_)) && generation == GinGeneration::ungated) {
      add("gin-enable-ignored", Severity::warning,
          "this build lists the RDMA devices for GIN in spite of NCCL_GIN_ENABLE=0",
          "use an RCCL from after July 2026");
    } else if (!gin_enabled(settings_of(variables_)) && generation == GinGeneration::split_rma) {
      add("gin-enable-ignored", Severity::note,
          "NCCL_GIN_ENABLE=0 turns GIN off, but this build still lists the RDMA devices for RMA", {});
    }
    const auto& nets = prediction_.net.candidates;
    if (!prediction_.gin.may_be("generic") || std::ranges::none_of(nets, is_ainic_backend)) return;
    const bool certain = prediction_.gin.backend() == "generic" && std::ranges::all_of(nets, is_ainic_backend);
    add("gin-two-backends",
        certain                                ? Severity::error
        : generation == GinGeneration::ungated ? Severity::warning
                                               : Severity::note,
        fmt::format(
            "RCCL {} start the generic GIN backend beside the ionic net backend, which has crashed ncclCommInitRank",
            certain ? "would" : "may"),
        "export NCCL_NET=IB-CAST  # which gives GIN the ionic backend too");
  }

  const InstalledRccl& rccl_;
  const RcclInstallation& installation_;
  const HostFacts& host_;
  const Environment& variables_;
  Prediction prediction_;
  Findings findings_;
};

void lint_builds(const RcclInstallation& installation, const HostFacts& host, const Environment& variables,
                 const std::string& swap_command, Findings& findings) {
  Findings of_builds;
  std::size_t failing = 0;
  for (const auto& rccl : installation.copies()) {
    Findings own = BuildLint(rccl, installation, host, variables).run(swap_command);
    failing += verdict_of(own) == Verdict::fail;
    for (auto& finding : own) {
      const auto same = std::ranges::find(of_builds, finding.message, &Finding::message);
      if (same == of_builds.end()) {
        of_builds.push_back(std::move(finding));
      } else {
        same->evidence.push_back(finding.evidence.back());
      }
    }
  }
  for (auto& finding : of_builds) {
    if (finding.severity != Severity::error || failing == installation.copies().size()) continue;
    finding.severity = Severity::warning;
    finding.undecided = true;
    finding.message += "; another copy of RCCL is sound, and which one the job loads cannot be told";
  }
  append(findings, std::move(of_builds));
}

/// The shell's variables may never reach the container, so they cannot fail an image. Where both set a variable, a
/// launcher may keep the image's value: `image_on_top` has the findings for that case.
void weigh_shell_against_image(Findings& findings, const Findings& of_image, const Findings& image_on_top) {
  const auto is_among = [](const Findings& others, const Finding& finding) {
    return std::ranges::any_of(
        others, [&](const Finding& other) { return other.id == finding.id && other.severity == finding.severity; });
  };
  Findings overridden;
  for (auto finding : of_image) {
    if (finding.severity != Severity::error || !is_among(image_on_top, finding) || is_among(findings, finding)) {
      continue;
    }
    finding.severity = Severity::warning;
    finding.undecided = true;
    finding.message = "unless this shell's variables override the image's in the container, " + finding.message;
    finding.fix = "have the launcher pass them on, and run 'ainic check' inside the container";
    overridden.push_back(std::move(finding));
  }
  for (auto& finding : findings) {
    if (is_among(of_image, finding)) {
      if (finding.fix.starts_with("unset ") && !contains(finding.fix, "#")) finding.fix += "  # in the container";
      continue;
    }
    finding.severity = std::max(finding.severity, Severity::warning);
    finding.undecided = false;
    finding.message = "with this shell's variables, " + finding.message;
  }
  append(findings, std::move(overridden));
}

}  // namespace

Findings lint_rccl(const RcclInstallation& installation, const HostFacts& host, const Environment& variables,
                   const std::string& swap_command) {
  Findings findings = lint_against_host(host, variables);
  lint_switches(variables, findings);
  lint_plugins(installation, variables, findings);
  lint_builds(installation, host, variables, swap_command, findings);
  lint_names(installation, variables, findings);
  return findings;
}

Findings judge_rccl(const RcclInstallation& installation, const HostFacts& host, const Environment& shell,
                    const std::string& swap_command) {
  if (!installation.image().unverified.empty()) return {};
  Findings findings = lint_rccl(installation, host, layered(shell, installation.variables()), swap_command);
  if (!installation.is_own_system()) {
    weigh_shell_against_image(findings, lint_rccl(installation, host, installation.variables(), swap_command),
                              lint_rccl(installation, host, layered(installation.variables(), shell), swap_command));
  }
  // The host's rules and the image's say these in their own words.
  const bool none_selected = selected_devices(host).empty(), no_provider = installation.image().provider() == nullptr;
  std::erase_if(findings, [&](const Finding& finding) {
    return (finding.id == "hca-filter" && none_selected) || (finding.id == "libionic-missing" && no_provider);
  });
  return findings;
}

}  // namespace ainic
