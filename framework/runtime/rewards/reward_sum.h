// The [reward] section: no reward, one, or a weighted sum of several.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "framework/compute/collectives/group.h"
#include "framework/runtime/rewards/model_reward.h"

namespace keel {

class RewardSum {
 public:
  struct Member {
    // Returns the reward if it is a reward model, and otherwise null.
    ModelReward* model() const { return dynamic_cast<ModelReward*>(reward.get()); }

    std::string name;
    std::shared_ptr<Reward> reward;
    double coefficient = 1;
    bool counts_errors_as_missing = false;
  };

  static absl::StatusOr<RewardSum> Read(Options options);

  const std::vector<Member>& members() const { return members_; }
  bool empty() const { return members_.empty(); }

  absl::Status CheckRow(const PromptRow& row) const;

  // All ranks must call Start and Score together, and they get the same results.
  absl::Status Start(const ParallelState& state, const EngineSettings& settings) const;
  // Returns each completion's value under each member, with NaN where it is missing. `rows` gives
  // each completion's index in its data set, for messages.
  absl::StatusOr<std::vector<std::vector<double>>> Score(std::span<const Completion> completions,
                                                         std::span<const int64_t> rows,
                                                         const Group& world) const;

  // Returns the weighted sum of the parts that are not missing, or NaN if all are.
  double Total(std::span<const double> parts) const;

 private:
  std::vector<Member> members_;
};

}  // namespace keel
