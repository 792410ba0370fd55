#include "rccl/env_report.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/shell_words.h"
#include "host/rules.h"
#include "rccl/formats.h"
#include "rccl/lint.h"
#include "rccl/prediction.h"
#include "rccl/variable_files.h"
#include "rccl/variables.h"

namespace ainic {
namespace {

std::string forecast_line(const char* subject, const Forecast& forecast) {
  const std::string backend = forecast.backend();
  const auto choices =
      backend == "either" ? " " + join({forecast.candidates.begin(), forecast.candidates.end()}, " or ") : "";
  return fmt::format("{} backend: {}{} ({})", subject, backend, choices, join(forecast.reasons, "; "));
}

Json forecast_json(const Forecast& forecast) {
  return {{"backend", forecast.backend()}, {"candidates", forecast.candidates}, {"reasons", forecast.reasons}};
}

/// Adds the builds and their backends to the JSON view, and returns the same as lines of text.
Strings add_prediction(const RcclInstallation& installation, const HostFacts& host, const Environment& variables,
                       Report& report) {
  Strings text;
  report.data["rccl"] = Json::array();
  for (const auto& rccl : installation.copies()) {
    const RcclBuild& build = rccl.build;
    const Prediction own = predict(rccl, installation, host, variables);
    text.push_back(fmt::format("RCCL {}: {}", build.path, describe(build)));
    report.data["rccl"].push_back({{"path", build.path},
                                   {"version", null_if_empty(build.version)},
                                   {"build", describe(build)},
                                   {"net", own.net.backend()},
                                   {"gin", own.gin.backend()}});
  }
  const Prediction prediction = predict(installation, host, variables);
  report.data["net"] = forecast_json(prediction.net);
  report.data["gin"] = forecast_json(prediction.gin);
  text.insert(text.end(), {forecast_line("net", prediction.net), forecast_line("GIN", prediction.gin)});
  return text;
}

Finding no_host_for(const char* consequence) {
  return {"no-devices",
          Severity::warning,
          fmt::format("the host has no AINIC, so {}", consequence),
          {},
          fmt::format("{}  # then add --host host.json", snapshot_command),
          true};
}

/// Variables that could not be judged for want of a host or a build: a pass would say too much.
Findings unjudged(const RcclInstallation& installation, const HostFacts& host, const Environment& variables) {
  const auto sets_any = [&](std::initializer_list<const char*> names) {
    return std::ranges::any_of(names, [&](const char* name) { return variables.contains(name); });
  };
  Findings findings;
  if (host.devices.empty() && sets_any({"NCCL_IB_HCA", "NCCL_IB_GID_INDEX", "NCCL_SOCKET_IFNAME", "NCCL_IB_TC"})) {
    findings.push_back(no_host_for("devices, GID index, interface and traffic class are not judged"));
  }
  const auto& copies = installation.copies();
  const bool known = !copies.empty() && std::ranges::all_of(copies, &RcclBuild::recognised, &InstalledRccl::build);
  if (!known && sets_any({"NCCL_NET", "NCCL_NET_PLUGIN", "NCCL_GIN_ENABLE", "NCCL_GIN_PLUGIN", "NCCL_RMA_PLUGIN"})) {
    findings.push_back({"rccl-unknown",
                        Severity::warning,
                        "RCCL's build cannot be told, so the variables that choose its backends are not judged",
                        {},
                        installation.is_own_system() ? "ainic env IMAGE --check" : "",
                        true});
  }
  return findings;
}

VariableFile read_variable_file(const std::string& file) {
  const std::string name = file == "-" ? "(standard input)" : file;
  const SourcePtr source = file == "-" ? fd_source(Fd(::dup(STDIN_FILENO)), name) : file_source(file);
  return parse_variable_file(read_all(*source, shell::largest_script, name), name);
}

}  // namespace

Environment users_variables(const RcclInstallation& installation) {
  return installation.is_own_system() ? installation.variables() : current_environment();
}

Report environment_report(const AdviceRequest& request, const std::string& format, const RcclInstallation& installation,
                          const HostFacts& host, const std::string& swap_command) {
  const Environment users = users_variables(installation);
  const Advice advice = advise(request, installation, host, users);
  Report report{.findings = advice.findings};
  report.data["variables"] = Json::array();
  for (const auto& [name, value, reason, kept] : advice.variables) {
    report.data["variables"].push_back({{"name", name}, {"value", value}, {"reason", reason}, {"kept", kept}});
  }
  Strings heading;
  if (request.library == "rccl") {
    const Environment variables = layered(advice.environment(), layered(users, installation.variables()));
    heading = add_prediction(installation, host, variables, report);
    Findings faults = lint_rccl(installation, host, variables, swap_command);
    // The variables are the answer, and a fault that remains does not withhold them.
    for (auto& fault : faults) {
      fault.severity = std::max(fault.severity, Severity::warning);
      fault.undecided = false;
    }
    std::erase_if(faults, [&](const Finding& fault) {
      return request.gin && fault.id == "plugin-missing" && !fault.message.starts_with("NCCL_NET");
    });
    append(report.findings, std::move(faults));
  }
  if (host.devices.empty()) report.findings.push_back(no_host_for("there is nothing to derive the variables from"));
  report.headline = join(heading, "\n");
  report.body = format_advice(advice, format, heading);
  return report;
}

Report environment_check(const std::string& file, const RcclInstallation& installation, const HostFacts& host,
                         const std::string& swap_command) {
  const VariableFile given = file.empty() ? VariableFile{users_variables(installation)} : read_variable_file(file);
  // A file is judged by itself, whatever the shell that it is checked from has set.
  const bool alone = !file.empty() && installation.is_own_system();
  const Environment variables = alone ? given.variables : layered(given.variables, installation.variables());
  Report report{.findings = lint_rccl(installation, host, variables, swap_command)};
  for (auto& finding : report.findings) {
    if (finding.id != "socket-interface") continue;
    // Only here and now is it certain that the job has this network, and not a container's own.
    const bool is_certain = file.empty() && installation.is_own_system() && host.is_this_machine;
    finding.severity = is_certain ? Severity::error : Severity::warning;
    finding.undecided = !is_certain;
  }
  append(report.findings, unjudged(installation, host, variables));
  const std::size_t count =
      std::ranges::count_if(given.variables, [](const auto& entry) { return is_rccl_variable(entry.first); });
  if (!given.unread.empty()) {
    report.findings.push_back({"value-unknown", Severity::warning,
                               "the value of some variables cannot be told from the file", given.unread,
                               "run 'ainic env --check' where the file has taken effect", true});
  } else if (!file.empty() && count == 0) {
    report.findings.push_back(
        {"value-unknown", Severity::warning, "the file sets none of RCCL's variables", {}, {}, true});
  }
  report.headline =
      fmt::format("{} for RCCL in {}", count_of(count, "variable"), file.empty() ? "this environment" : file);
  for (const auto& line : add_prediction(installation, host, variables, report)) report.body += "  " + line + "\n";
  return report;
}

}  // namespace ainic
