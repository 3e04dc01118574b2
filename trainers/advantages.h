// Turns rewards into advantages. All tensors are float64.
#pragma once

#include <string>
#include <vector>

#include "framework/core/config/options.h"
#include "framework/training/objective/batch.h"

namespace keel {

// The options that the trainers on rollouts share.
struct AdvantageRule {
  // `other` is the trainer's own further choice for `advantages`, which `other_help` explains.
  AdvantageRule(Options& options, const std::string& other, std::string_view other_help);

  // Compares the rewards of one prompt's responses, for the methods that do so. A group whose
  // rewards are all equal gets exactly 0. [responses] -> [responses]
  at::Tensor InGroup(const at::Tensor& rewards) const;
  // Applies InGroup to each example of the batch. [sequences] -> [sequences]
  at::Tensor InGroups(const Batch& batch, const at::Tensor& rewards) const;

  // If `whitens` is set, normalises the advantages to mean 0 and variance 1 over all scored tokens
  // of `batches` together. If they are all equal, they become 0.
  void Whiten(std::vector<Batch>& batches) const;

  std::string method;
  double eps;
  bool whitens;
};

// Both are [scored tokens].
struct GaeResult {
  at::Tensor advantages;
  at::Tensor returns;  // The targets for the critic.
};

// Generalised advantage estimation (Schulman et al., 2016). `rewards` is [sequences], and each
// comes at its response's last token. `values` is the critic's estimate before each scored token.
GaeResult Gae(const Batch& batch, const at::Tensor& rewards, const at::Tensor& values, double gamma,
              double lambda);

}  // namespace keel
