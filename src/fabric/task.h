#pragma once

#include <optional>

#include "fabric/agent.h"
#include "fabric/job.h"

namespace ainic::fabric {

struct Request : AgentRequest {
  Plan plan;
  int wait_seconds = 60;  ///< For the tasks to join, and again for their agents to start.
  std::string image;      ///< Where the agents run; empty for beside their tasks.
  std::string engine;

  /// Throws when an option is out of range.
  void validate(std::size_t tasks) const;

  /// As options of the command line.
  Strings agent_arguments() const;
  Strings task_arguments() const;
};

/// Takes this task's part in the job. Only the first task has an answer.
std::optional<Facts> run_task(const Job& job, const Request& request);

std::string host_name();

}  // namespace ainic::fabric
