#pragma once

#include "base/process.h"
#include "fabric/rendezvous.h"

namespace ainic::fabric {

inline constexpr std::size_t most_tasks = 16'384;

/// The tasks of a run, and how they find each other.
struct Job {
  Strings seats;  ///< One for each task. The first directs.
  Strings names;  ///< What to call each if it never joins.
  std::string own_seat, own_name;

  Ticket ticket;         ///< Only its port where there is a `ticket_file`, and that may be 0 for any.
  fs::path ticket_file;  ///< Where the first task posts the ticket, unless all were given it.

  bool is_first() const { return own_seat == seats.at(0); }
};

/// What the user said, all of it optional under srun and Open MPI.
struct JobOptions {
  int rank = -1, tasks = -1;
  std::string rendezvous;  ///< HOST[:PORT], or a folder if it has a slash.
  int port = 0;
};

/// From the variables that srun, mpirun or torchrun set for a task. Throws when this is no such task.
Job job_from(const Environment& environment, const JobOptions& options, const std::string& host_name);

}  // namespace ainic::fabric
