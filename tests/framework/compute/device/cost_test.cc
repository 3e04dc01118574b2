// Guards the GPU path's speed without a GPU. It counts what a training step asks of the mirror
// device, for layers of Qwen2.5-0.5B's shape in bfloat16, and fails if a count grows.
//
// If a change lowers a count, lower its limit here, and the table in docs/performance.md.

#include <c10/core/AutogradState.h>

#include "tests/support/device_cost.h"
#include "tests/support/jobs.h"
#include "tests/support/mirror_device.h"

namespace keel {
namespace {

constexpr const char* kQwenLayers =
    "run.device=test_mirror run.dtype=bfloat16 model.name=qwen2 model.hidden_size=896 "
    "model.intermediate_size=4864 model.num_attention_heads=14 model.num_key_value_heads=2 "
    "model.head_dim=64 model.initializer_range=0 optimizer.name=sgd ";

// The forward and backward passes of one micro-batch, without the optimizer.
DeviceCost CostOfPasses(const std::string& rows, const std::string& settings) {
  const TinyJob tiny(rows, kQwenLayers + settings);
  Job job = Must(Job::Load(tiny.config(), Purpose::kTrain));
  job.settings.engine.device = Mirror();
  Must(ChooseKernels({Mirror(), at::kBFloat16}));
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  const std::unique_ptr<Engine> engine = Must(job.MakeEngine({}));
  const Batch batch = FirstRows(job.train.examples, job.train.examples.size());
  const StepPlan plan = engine->Plan(batch);
  EXPECT_EQ(plan.micro_batches.size(), 1);
  const DeviceCost before = ThreadDeviceCost();
  DeviceCost cost;
  engine->Train(plan, {.on_gradients = [&] { cost = ThreadDeviceCost() - before; }});
  return cost;
}

struct LayerCost {
  int64_t operators = 0;
  int64_t matmuls = 0;
  int64_t uploads = 0;
  int64_t bytes_per_token = 0;  // Without the weights' bytes, which do not grow with the tokens.
  int64_t other_uploads = 0;    // Those of a whole micro-batch with one layer.
};

// What a second layer adds. `longer_rows` has 64 tokens more than `rows`, in the same proportions.
LayerCost CostOfALayer(const std::string& rows, const std::string& longer_rows,
                       const std::string& settings) {
  const auto cost = [&](const std::string& data, int layers) {
    return CostOfPasses(data, absl::StrCat(settings, " model.num_hidden_layers=", layers));
  };
  const DeviceCost one_layer = cost(rows, 1);
  const DeviceCost layer = cost(rows, 2) - one_layer;
  const DeviceCost longer_layer = cost(longer_rows, 2) - cost(longer_rows, 1);
  return {layer.operators, layer.matmuls, layer.uploads, (longer_layer - layer).bytes / 64,
          one_layer.uploads};
}

// By hand, with d = 896, q = 1,152 for queries, keys and values, and m = 4,864: the forward pass
// moves 15 d + 4 q + 6 m numbers of two bytes for a token, and the backward pass 24 d + 9 q + 11 m.
// The rotary angles, the log-sum-exps and the norms' scales and partial sums add 1,096 bytes.
TEST(DeviceCostTest, OfAnSftLayer) {
  const auto rows = [](int length) { return Repeated(IdsRow({1}, RandomIds(length, 1)), 2); };
  const LayerCost cost = CostOfALayer(rows(32), rows(64), "");
  EXPECT_LE(cost.operators, 33);
  EXPECT_EQ(cost.matmuls, 4 * 3);
  EXPECT_EQ(cost.uploads, 0);
  EXPECT_EQ(cost.bytes_per_token, 2 * (39 * 896 + 13 * 1152 + 17 * 4864) + 1096);
  EXPECT_LE(cost.other_uploads, 16);
}

// A quarter of the tokens are a prompt that both responses share. The reference model's forward
// pass counts too.
TEST(DeviceCostTest, OfADpoLayer) {
  const auto rows = [](int unit) {
    return Repeated(
        IdsPair(RandomIds(2 * unit + 1, 1), RandomIds(3 * unit, 2), RandomIds(3 * unit, 3)), 2);
  };
  const LayerCost cost = CostOfALayer(rows(4), rows(8), "loss.name=dpo");
  EXPECT_LE(cost.operators, 54);
  EXPECT_EQ(cost.matmuls, 4 * 4);
  EXPECT_EQ(cost.uploads, 0);
  EXPECT_LE(cost.bytes_per_token, 375'118);
  EXPECT_LE(cost.other_uploads, 17);
}

// A logit is written, read for the softmax, replaced by its gradient, and read by two matmuls.
TEST(DeviceCostTest, OfTheHead) {
  const auto bytes = [](int tokens, int vocabulary) {
    return CostOfPasses(IdsRow({1}, RandomIds(tokens, 1)),
                        absl::StrCat("model.num_hidden_layers=1 model.vocab_size=", vocabulary))
        .bytes;
  };
  const int64_t of_64_logits = bytes(16, 48) - bytes(8, 48) - (bytes(16, 40) - bytes(8, 40));
  EXPECT_EQ(of_64_logits, 64 * 6 * 2);
}

}  // namespace
}  // namespace keel
