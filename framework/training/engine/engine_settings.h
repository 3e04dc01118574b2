// The settings and modules from which an Engine is created.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "framework/compute/device/device.h"
#include "framework/training/architecture/attention.h"
#include "framework/training/architecture/tensor_parallel.h"
#include "framework/training/engine/parameter_store.h"
#include "framework/training/engine/schedule.h"
#include "framework/training/engine/scoring.h"
#include "framework/training/engine/summation.h"
#include "framework/training/experts/balance_settings.h"
#include "framework/training/objective/loss_sum.h"
#include "framework/training/optimizer/optimizer.h"

namespace keel {

struct EngineSettings {
  at::TensorOptions compute() const { return at::TensorOptions(device).dtype(type); }
  Exactness exactness() const { return summation->exactness(); }

  at::ScalarType type = at::kFloat;
  std::shared_ptr<const Device> device_kind;
  c10::Device device = c10::kCPU;  // The device of that kind that this rank has claimed.
  int64_t micro_batch_tokens = 0;  // For each rank.
  HeadBudget head;
  // These two are for a loss of batch scope. The first is the size of an evaluation's batches, and
  // the second is the most tokens of a prompt with a mismatched response.
  int64_t global_batch = Options::kNoLimit;
  int64_t max_length = Options::kNoLimit;
  double clip_norm = 0;   // 0: no clipping.
  double peak_flops = 0;  // One rank's FLOP/s. 0: use the device's rating, or measure it.
  double bucket_bytes = 0;
  bool offloads_optimizer = false;    // Whether the optimizer's state is in host memory.
  std::vector<int64_t> chunk_layers;  // The layers in each pipeline chunk. Empty: balance them.
  double scored_share = 1;            // The fraction of tokens that are scored, for balancing.

  LossSum loss;
  BalanceSettings balance;
  std::shared_ptr<Optimizer> optimizer;  // It has state, so it serves one engine.
  std::shared_ptr<const Summation> summation = std::make_shared<Summation>();
  std::shared_ptr<const GradientSync> gradient_sync;
  std::shared_ptr<const AttentionExchange> sp_attention;
  std::shared_ptr<const AttentionExchange> cp_attention;
  std::shared_ptr<const TensorExchange> tensor_exchange;
  std::shared_ptr<const Schedule> schedule;
};

}  // namespace keel
