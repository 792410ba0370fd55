#pragma once

#include "base/process.h"

namespace ainic {

/// Whether the command starts processes on other nodes: srun, mpirun or mpiexec.
bool is_remote_launcher(const Strings& command);

/// The command, told to hand these variables to its ranks where it would not do so by itself.
Strings forwarding(Strings command, const Environment& variables);

/// False under a launcher that has started other ranks on this node, of which the first speaks for all.
bool is_first_on_node();

/// Where we are one of the tasks of a Slurm step, ends the others, which would wait for us until the time limit.
void end_slurm_step();

}  // namespace ainic
