// The layouts that `keel verify` tries, as changes to a config.
#pragma once

#include <string>
#include <vector>

#include "framework/core/config/config.h"
#include "framework/runtime/job/job.h"

namespace keel {

// `config` on a layout written as in "dp=2,zero=3,micro_batch_tokens=64". A key is one of
// [parallel], micro_batch_tokens, or a dotted key. The axes, zero and recompute are off unless
// named.
absl::StatusOr<Config> OnLayout(Config config, const std::string& layout);

// `config` on one rank, with the whole batch as one micro-batch.
absl::StatusOr<Config> OnOneRank(Config config);

// Layouts that try each kind of split, and the job's own. The model may rule some of them out.
std::vector<std::string> UsualLayouts(const Job& job);

}  // namespace keel
