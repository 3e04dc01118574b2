// What an engine is made from.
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
#include "framework/training/objective/loss_sum.h"
#include "framework/training/optimizer/optimizer.h"

namespace keel {

struct EngineSettings {
  at::TensorOptions compute() const { return at::TensorOptions(device).dtype(type); }

  at::ScalarType type = at::kFloat;
  std::shared_ptr<const Device> device_kind;
  c10::Device device = c10::kCPU;  // The one of that kind that the rank has claimed.
  int64_t micro_batch_tokens = 0;  // For each rank.
  HeadBudget head;
  double clip_norm = 0;   // 0: no clipping.
  double peak_flops = 0;  // Of one rank, a second. 0: measure it.
  double bucket_bytes = 0;
  std::vector<int64_t> chunk_layers;  // For each chunk of the pipeline. Empty: balance them.
  double scored_share = 1;            // Of the data's tokens, for that balance.

  LossSum loss;
  std::shared_ptr<Optimizer> optimizer;  // It has state, so it serves one engine.
  std::shared_ptr<const GradientSync> gradient_sync;
  std::shared_ptr<const AttentionExchange> sp_attention;
  std::shared_ptr<const AttentionExchange> cp_attention;
  std::shared_ptr<const TensorExchange> tensor_exchange;
  std::shared_ptr<const Schedule> schedule;
};

}  // namespace keel
