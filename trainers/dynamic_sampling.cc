#include "trainers/dynamic_sampling.h"

#include "framework/training/sampling/rollout_metrics.h"

namespace keel {

absl::Status ReplaceEqualGroups(Training& training, int64_t first_batch, int64_t tries,
                                std::vector<SampledBatch>& round) {
  Sampling& sampling = training.sampling();
  for (int64_t attempt = 1; attempt <= tries; ++attempt) {
    std::vector<RolloutGroup*> places;
    std::vector<int64_t> rows;
    for (int64_t number = first_batch; SampledBatch& batch : round) {
      // Each try of each global batch has a spare batch of its own, so none needs to be remembered.
      const Batch spare = training.SpareBatch((number++ - 1) * tries + attempt);
      auto next = spare.rows().begin();
      for (RolloutGroup& group : batch.trained) {
        if (!HasEqualRewards(group) || next == spare.rows().end()) continue;
        places.push_back(&group);
        rows.push_back(*next++);
        ++batch.resampled;
      }
    }
    if (rows.empty()) break;
    KEEL_ASSIGN_OR_RETURN(RolloutGroups fresh,
                          sampling.Sample({training.train_data(), rows}, sampling.options(),
                                          absl::StrCat("batch ", first_batch, ", try ", attempt)));
    KEEL_RETURN_IF_ERROR(sampling.SetRewards(fresh));
    for (size_t i = 0; i < fresh.size(); ++i) {
      if (!HasEqualRewards(fresh[i])) *places[i] = std::move(fresh[i]);
    }
  }
  return absl::OkStatus();
}

}  // namespace keel
