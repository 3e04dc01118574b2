// The layouts that `keel verify` tries, as changes to a config.
#pragma once

#include <string>
#include <vector>

#include "framework/core/config/config.h"
#include "framework/runtime/job/job.h"

namespace keel {

// Returns `config` changed to a layout such as "dp=2,zero=3,micro_batch_tokens=64". Each key is a
// key of [parallel], micro_batch_tokens, or a full dotted key. The parallel axes, ep, zero and
// recompute are turned off unless the layout names them.
absl::StatusOr<Config> OnLayout(Config config, const std::string& layout);

// Returns `config` changed to run on one rank, with the whole batch as one micro-batch.
absl::StatusOr<Config> OnOneRank(Config config);

// Returns layouts that cover each kind of parallelism, plus the job's own layout. The model may
// rule some of them out.
std::vector<std::string> UsualLayouts(const Job& job);

// In basic exact mode, returns the part of the config's layout that decides the bits, and that
// every trial therefore keeps.
std::optional<std::string> KeptInBasicMode(const Settings& settings);

}  // namespace keel
