// The layouts that `keel plan` considers, with their estimates.
#pragma once

#include <string>
#include <vector>

#include "framework/runtime/job/job.h"
#include "framework/training/planner/estimate.h"
#include "tools/cli/commands.h"

namespace keel {

struct Candidate {
  Layout layout;
  Estimate estimate;
  double network_bytes = 0;  // The part of the bytes sent that goes between nodes.
  bool fits = false;
  bool leaves_margin = false;
  double time = 0;  // Of a step, in the FLOPs that a rank could compute meanwhile.
};

// Returns the layouts of `plan.ranks` ranks. Those that leave the margin come first, fastest first.
// The others follow in order of memory use.
std::vector<Candidate> Candidates(const Job& job, const PlanArguments& plan);

// Turns a candidate's time into the hours of a run.
struct Pace {
  static Pace Of(const Job& job, const PlanArguments& plan);

  double Hours(const Candidate& candidate) const {
    return candidate.time / flops_per_second * static_cast<double>(steps) / 3600;
  }

  int64_t steps = 0;
  double flops_per_second = 0;
  std::string assumptions;  // A sentence for the user.
};

}  // namespace keel
