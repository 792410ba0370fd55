#include "log/causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "log/names.h"
#include "selection/hca_filter.h"

namespace ainic {
namespace {

auto is_clue(Clue clue) {
  return [clue](const Sighting& sighting) { return sighting.sign->clue == clue; };
}

auto is_clue_of(Clue clue, Cause cause) {
  return [=](const Sighting& sighting) { return sighting.sign->clue == clue && sighting.sign->cause == cause; };
}

class Explanations {
public:
  Explanation& of(const Sign& sign) {
    return by_rank_.try_emplace({sign.cause, sign.clue, &sign}, Explanation{&sign}).first->second;
  }
  Explanation& derived(Cause cause) { return of(sign_for(Clue::derived, cause)); }

  std::vector<Explanation> take() {
    std::vector<Explanation> explanations;
    explanations.reserve(by_rank_.size());
    for (auto& [rank, explanation] : by_rank_) explanations.push_back(std::move(explanation));
    return explanations;
  }

private:
  std::map<std::tuple<Cause, Clue, const Sign*>, Explanation> by_rank_;
};

/// A sighting's device names: one, or a whole list.
std::vector<std::string_view> devices_in(const Sighting& sighting) {
  if (sighting.sign->clue == Clue::devices_shown) return {*sighting.value};
  if (sighting.sign->clue != Clue::device_list) return {};
  return devices_in_list(*sighting.value);
}

bool shows_devices(const Sighting& sighting) { return !devices_in(sighting).empty(); }

/// Judges NCCL_IB_HCA by the devices that the process's own lines show, or failing that by other nodes' devices.
class FilterJudge {
public:
  explicit FilterJudge(const JobProcesses& processes) : processes_(processes), any_(processes.find(shows_devices)) {}

  /// The line that shows a device, if the filter selects none.
  std::optional<Witness> passed_over(const JobProcess& process, LogText setting) {
    const HcaFilter filter(*setting);
    const auto selects = [&](const Sighting& sighting) {
      return std::ranges::any_of(devices_in(sighting), [&](auto name) { return filter.selects(name, 1); });
    };
    if (const auto own = processes_.find_for(process, shows_devices)) {
      return processes_.find_for(process, selects) ? std::nullopt : own;
    }
    if (!selects_any_.contains(setting) && selects_any_.size() < most_filters) {
      selects_any_[setting] = processes_.find(selects).has_value();
    }
    const auto known = selects_any_.find(setting);
    return known == selects_any_.end() || known->second ? std::nullopt : any_;
  }

private:
  static constexpr std::size_t most_filters = 16;  ///< Each costs a pass over the job.

  const JobProcesses& processes_;
  std::optional<Witness> any_;
  std::map<LogText, bool> selects_any_;
};

/// The row that says why, and up to two lines that prove it.
struct Reason {
  const Sign* sign = nullptr;
  std::optional<Witness> proof = {}, support = {};
};

Reason shown_by(const Witness& witness, std::optional<Witness> support = {}) {
  return {&witness.sign(), witness, support};
}

Reason why_no_rdma(const JobProcesses& processes, FilterJudge& filters, const JobProcess& process) {
  if (const auto off = process.witness(Clue::switched_off)) return shown_by(*off);
  const bool has_devices = !process.devices().empty();
  for (const Cause cause : {Cause::abi_mismatch, Cause::provider_load}) {
    const auto reason = processes.find_for(process, is_clue_of(Clue::reason, cause));
    // libibverbs names no process, so its complaint is not about one that has devices.
    if (reason && (!has_devices || !reason->writer->process->empty())) return shown_by(*reason);
  }
  auto empty = process.witness(Clue::nothing_found);
  if (!empty && !has_devices) empty = process.witness(Clue::device_list);
  if (empty) {
    const auto filter = processes.find_for(process, is_clue(Clue::hca_setting));
    if (const auto device = filter ? filters.passed_over(process, filter->sighting->value) : std::nullopt) {
      return {&sign_for(Clue::derived, Cause::hca_filter), filter, device};
    }
    return {&sign_for(Clue::nothing_found, Cause::no_device), empty,
            processes.find_for(process, is_clue_of(Clue::context, Cause::no_device))};
  }
  if (const auto told = processes.find_for(process, is_clue(Clue::told_off))) return shown_by(*told);
  if (process.socket == nullptr) {
    const auto refusal = has_devices ? std::nullopt : process.witness(Clue::no_network);
    return refusal ? Reason{&sign_for(Clue::no_network, Cause::no_device), refusal} : Reason{};
  }
  if (const auto dropped = process.witness(Clue::backend_dropped)) return shown_by(*dropped);
  // Without the ENV subsystem, the only trace of these settings is that RCCL goes straight to Socket.
  const auto list = process.witness(has_devices ? Clue::device_list : Clue::socket_list);
  if (list && (has_devices || !process.file->deduplicated)) return {&sign_for(Clue::derived, Cause::ib_disabled), list};
  return {&sign_for(Clue::derived, Cause::no_device)};
}

/// The devices that carry its channels.
std::vector<std::string_view> devices_in_use(const JobProcess& process) {
  const auto listed = process.devices();
  std::vector<std::string_view> used;
  for (std::size_t number = 0; number < std::min<std::size_t>(listed.size(), 63); ++number) {
    if ((process.rdma->devices >> number & 1) != 0) used.push_back(listed[number]);
  }
  for (const auto& sighting : process.writer->sightings) {
    const auto [number, names] = cut(*sighting.value, " ");
    const auto bit = sighting.sign->clue == Clue::fused_device ? parse_integer<unsigned>(number) : std::nullopt;
    if (!bit || *bit >= 63 || (process.rdma->devices >> *bit & 1) == 0) continue;
    for (const auto name : split(names, "+")) used.push_back(name);
  }
  return used;
}

bool is_other_vendors(std::string_view device) { return kind_of_device_name(device) == DeviceName::other_vendor; }

bool runs_on_other_vendor(const JobProcess& process) {
  const auto listed = process.devices();
  return (!listed.empty() && std::ranges::all_of(listed, is_other_vendors)) ||
         std::ranges::any_of(devices_in_use(process), is_other_vendors);
}

bool shows_ainic(const Sighting& sighting) {
  const auto is_ainic = [](auto name) { return kind_of_device_name(name) == DeviceName::ainic; };
  return sighting.sign->cause == Cause::abi_mismatch || std::ranges::any_of(devices_in(sighting), is_ainic);
}

void explain_uneven_nics(const JobProcesses& processes, const NodeNames& names, Explanations& explanations) {
  // Launchers can give each rank a NIC of its own, so a node counts for its best-equipped process.
  std::map<std::string, std::pair<std::size_t, const JobProcess*>> nodes;
  std::pair<std::size_t, const JobProcess*> most{};
  const auto fewer = [](const auto& a, const auto& b) { return a.first < b.first; };
  for (const auto& process : processes.all()) {
    const std::pair listed{process.rdma == nullptr ? 0 : process.devices().size(), &process};
    if (listed.first == 0) continue;
    auto& node = nodes[names.of(*process.writer)];
    node = std::max(node, listed, fewer);
    most = std::max(most, listed, fewer);
  }
  for (const auto& [name, listed] : nodes) {
    if (listed.first == most.first) continue;
    Explanation& explanation = explanations.derived(Cause::nic_count);
    if (explanation.detail.empty()) explanation.detail = fmt::format("{} against {}", listed.first, most.first);
    explanation.add({listed.second->witness(Clue::device_list), most.second->witness(Clue::device_list)}, name);
  }
}

/// Many ranks blame a node that has died or lost its link; that node seldom gets to say so itself.
std::string commonest_peer(const JobProcesses& processes, const NodeNames& names, const Sign& sign) {
  std::map<std::string_view, std::size_t> reports;
  for (const auto& process : processes.all()) {
    for (const auto& sighting : process.writer->sightings) {
      const auto peer = cut(cut(*sighting.quote, "from peer ").second, "<").first;
      if (sighting.sign == &sign && !peer.empty()) ++reports[peer];
    }
  }
  if (reports.empty()) return {};
  const auto& [address, count] = *std::ranges::max_element(reports, {}, [](const auto& entry) { return entry.second; });
  const auto owner = std::ranges::find_if(processes.all(), [&address = address](const JobProcess& process) {
    return process.writer->address != nullptr && *process.writer->address == address;
  });
  const std::string peer = owner == processes.all().end() ? std::string(address) : names.of(*owner->writer);
  return reports.size() == 1 ? "the peer is " + peer
                             : fmt::format("the peer named most often is {}, by {}", peer, count);
}

}  // namespace

void Explanation::add(std::initializer_list<std::optional<Witness>> witnesses, std::string node) {
  if (!node.empty() && (nodes.empty() || nodes.back() != node)) nodes.push_back(std::move(node));
  if (!evidence.empty()) return;
  for (const auto& witness : witnesses) {
    if (witness) evidence.push_back(*witness);
  }
}

Finding Explanation::finding(std::string id, Severity severity) const {
  Finding finding{std::move(id), severity, std::string(sign->meaning), {}, std::string(sign->fix)};
  if (!detail.empty()) finding.message += "; " + detail;
  Strings names = nodes;
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  if (!names.empty()) finding.message = fmt::format("on {}: {}", some_of(names), finding.message);
  for (const auto& witness : evidence) finding.evidence.push_back(witness.cite());
  return finding;
}

std::vector<Explanation> explain_sightings(const JobProcesses& processes, const NodeNames& names,
                                           std::initializer_list<Clue> clues) {
  Explanations explanations;
  for (const auto& process : processes.all()) {
    for (const auto& sighting : process.writer->sightings) {
      if (std::ranges::count(clues, sighting.sign->clue) == 0) continue;
      explanations.of(*sighting.sign)
          .add({Witness{process.file, process.writer, &sighting}}, names.of(*process.writer));
    }
  }
  return explanations.take();
}

std::vector<Explanation> explain_failures(const JobProcesses& processes, const NodeNames& names) {
  auto failures = explain_sightings(processes, names,
                                    {Clue::no_network, Clue::failure, Clue::gin_frame, Clue::crash, Clue::warning,
                                     Clue::stopped, Clue::aborted, Clue::echo});
  auto crash = processes.find(is_clue(Clue::crash));
  if (!crash) crash = processes.find(is_clue(Clue::aborted));
  const bool killed = processes.find(is_clue(Clue::killed)).has_value();
  // When the scheduler kills a job, the ranks that are last to go miss the others.
  std::erase_if(failures, [&](const Explanation& failure) {
    return (failure.sign->clue == Clue::gin_frame && !crash) || (failure.sign->clue == Clue::echo && killed);
  });
  // A warning that we do not know may say why a job failed, but not that it did.
  if (failures.size() == 1 && failures[0].sign->clue == Clue::warning) return {};
  for (auto& failure : failures) {
    const Cause cause = failure.sign->cause;
    if (cause == Cause::gin_crash && crash) failure.evidence.push_back(*crash);
    if (cause == Cause::retry_exceeded) failure.detail = commonest_peer(processes, names, *failure.sign);
    if (const auto context = processes.find(is_clue_of(Clue::context, cause))) failure.evidence.push_back(*context);
  }
  return failures;
}

std::vector<Explanation> explain_lack_of_rdma(const JobProcesses& processes, const NodeNames& names, bool failed) {
  Explanations explanations;
  FilterJudge filters(processes);
  const bool any_chose =
      std::ranges::any_of(processes.all(), [](const auto& process) { return !process.writer->uses.empty(); });
  for (const auto& process : processes.all()) {
    const bool refused = process.writer->find(Clue::no_network) != nullptr;
    const bool never_chose = process.writer->uses.empty() && (!process.writer->process->empty() || !any_chose);
    if (process.socket == nullptr && !(failed && (refused || never_chose))) continue;
    const Reason reason = why_no_rdma(processes, filters, process);
    if (reason.sign == nullptr) continue;
    const auto choice =
        process.socket == nullptr ? std::nullopt : process.witness(Clue::selection, process.socket->network);
    explanations.of(*reason.sign).add({reason.proof, reason.support, choice}, names.of(*process.writer));
  }
  auto reasons = explanations.take();
  // A rank whose lines were dropped has no reason to show, and most likely shares that of the others.
  if (reasons.size() > 1 && reasons.back().sign == &sign_for(Clue::derived, Cause::no_device)) reasons.pop_back();
  return reasons;
}

std::vector<Explanation> explain_poor_rdma(const JobProcesses& processes, const NodeNames& names) {
  Explanations explanations;
  const auto ainic = processes.find(shows_ainic);
  for (const auto& process : processes.all()) {
    if (process.rdma == nullptr) continue;
    if (ainic && runs_on_other_vendor(process)) {
      const auto list = process.witness(Clue::device_list);
      explanations.derived(Cause::wrong_nic)
          .add({list, list && list->sighting == ainic->sighting ? std::nullopt : ainic}, names.of(*process.writer));
    }
    if (process.rdma->staged) {
      explanations.derived(Cause::no_gdr)
          .add({process.witness(Clue::channel, process.rdma->network),
                processes.find_for(process, is_clue_of(Clue::context, Cause::no_gdr))},
               names.of(*process.writer));
    }
  }
  explain_uneven_nics(processes, names, explanations);
  return explanations.take();
}

}  // namespace ainic
