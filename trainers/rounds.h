// The order of the steps of PPO and GRPO.
//
// A *round* is `mini_batches` consecutive global batches that share an old policy, which is the
// model at the start of the round. A trainer makes `inner_epochs` passes over a round, and takes
// one optimizer step for each batch of each pass.
#pragma once

#include <algorithm>
#include <cstdint>

#include "framework/core/config/options.h"

namespace keel {

struct Rounds {
  // A step's place in its round.
  struct Place {
    int64_t first_batch = 0;  // The number of the round's first global batch, counted from 1.
    int64_t batches = 0;      // The last round of an epoch may have fewer than mini_batches.
    int64_t done = 0;         // How many of the round's steps came before this one.
  };

  explicit Rounds(Options& options)
      : mini_batches(options.Int(
            "mini_batches", 1, {.min = 1},
            "The number of global batches in a round. A round's batches share one old policy")),
        inner_epochs(options.Int(
            "inner_epochs", 1, {.min = 1},
            "The number of passes over the mini_batches global batches of each round")) {}

  Place Locate(int64_t step, int64_t batches_per_epoch) const {
    const int64_t epoch = (step - 1) / (batches_per_epoch * inner_epochs);
    const int64_t within = (step - 1) % (batches_per_epoch * inner_epochs);
    const int64_t start = within / (mini_batches * inner_epochs) * mini_batches;
    return {epoch * batches_per_epoch + start + 1,
            std::min(mini_batches, batches_per_epoch - start), within - start * inner_epochs};
  }

  // Whether the model is updated before some step on the round's batch `index`.
  bool IsOffPolicy(int64_t index) const { return index > 0 || inner_epochs > 1; }

  int64_t mini_batches;
  int64_t inner_epochs;
};

}  // namespace keel
