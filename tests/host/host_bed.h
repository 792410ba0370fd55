#pragma once

#include "base/json.h"
#include "support/sandbox.h"

namespace ainic::test {

/// A sandbox with made-up hosts in it.
class HostBed : public Sandbox {
protected:
  HostBed() { environment["NCCL_IB_HCA"] = ""; }

  /// Writes the folder "host". Two NICs and a short GID table, unless `options` say otherwise.
  void make_host(const std::string& options = {}) const { sh("fake-host host --nics 2 --gid-table 16 " + options); }

  Outcome judge_folder() const { return ainic({"host", "--root", "host", "--json"}); }

  Outcome judge(const std::string& options) const {
    make_host(options);
    return judge_folder();
  }

  static Json finding(const Outcome& outcome, const std::string& id) {
    const Json report = outcome.json();
    for (const auto& found : report.at("findings")) {
      if (found.at("id") == id) return found;
    }
    ADD_FAILURE() << "no finding " << id << " in " << outcome;
    return {};
  }
};

}  // namespace ainic::test
