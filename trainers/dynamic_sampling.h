// DAPO's dynamic sampling (Yu et al., 2025). A group whose rewards are all equal has no advantages
// to learn from, so it is replaced by a group for another prompt.
#pragma once

#include "trainers/online_round.h"

namespace keel {

// Replaces such groups in each batch's `trained`. Each of at most `tries` tries samples as many
// spare prompts as there are groups left to replace. Groups that are left after that stay.
// `first_batch` is the number of the round's first global batch.
absl::Status ReplaceEqualGroups(Training& training, int64_t first_batch, int64_t tries,
                                std::vector<SampledBatch>& round);

}  // namespace keel
