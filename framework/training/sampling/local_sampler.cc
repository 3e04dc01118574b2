// Samples with the weights and the blocks that are being trained.
//
// The dp x sp x cp replicas each take a share of the responses, and communicate only to reach each
// other's experts until they are done. A token's noise does not depend on where or when it is
// drawn, so neither do the samples.

#include <algorithm>
#include <cmath>

#include <ATen/ATen.h>

#include "framework/compute/device/phase.h"
#include "framework/compute/device/upload.h"
#include "framework/core/registry/registry.h"
#include "framework/training/engine/chunks.h"
#include "framework/training/sampling/decoder.h"

namespace keel {
namespace {

// Returns into how many shares the responses are cut. A share is decoded by one replica, and which
// responses it has can change their logits by rounding. So in basic exact mode the shares do not
// follow the replicas, and each is decoded all at once.
int64_t CountShares(const SampleRequest& request, const ParallelState& state,
                    const EngineSettings& settings) {
  if (settings.exactness() != Exactness::kBasic) return state.replicas.size();
  return DivideRoundingUp(std::ssize(request.prompts) * request.options.responses,
                          request.cache.sequences);
}

// Every rank gets the same plan, so that the ranks of a replica batch their responses alike.
absl::StatusOr<CachePlan> PlanCache(const SampleRequest& request, const ModelRunner& model,
                                    const EngineSettings& settings) {
  const ParallelState& state = model.state();
  const int64_t responses = request.options.responses;
  CacheDemand demand = {DivideRoundingUp(std::ssize(request.prompts) * responses,
                                         CountShares(request, state, settings)),
                        responses};
  for (const SampleRequest::Prompt& prompt : request.prompts) {
    const int64_t tokens = std::ssize(prompt.ids);
    demand.prompt_tokens = std::max(demand.prompt_tokens, tokens);
    int64_t rows = std::min(request.options.max_tokens, request.max_length - tokens);
    // A response that crosses the model's length switch caches its own copy of the prompt.
    if (Range{tokens, tokens + rows - 1}.contains(model.shape().length_switch)) rows += tokens - 1;
    demand.response_tokens = std::max(demand.response_tokens, rows);
  }
  std::vector<int64_t> layers(state.pp.size());
  for (size_t chunk = 0;
       const int64_t count : LayersOfChunks(model.shape(), settings, state.pp.size()))
    layers[chunk++ % layers.size()] += count;
  const double row_bytes =
      CacheRowBytes(model.shape(), std::ranges::max(layers), state.tp.size(), settings.type);

  const at::Tensor negated = at::full({1}, -request.cache.bytes, at::kDouble);
  state.world.AllReduce(negated, Reduce::kMax).Wait();
  const CacheLimits limits = {-negated.item<double>(), request.cache.sequences};
  const bool may_shrink = settings.exactness() != Exactness::kBasic;
  const CachePlan plan =
      CachePlan::For(demand, {may_shrink ? limits.bytes : HUGE_VAL, limits.sequences}, row_bytes);
  const double bytes = static_cast<double>(plan.rows()) * row_bytes;
  if (bytes <= limits.bytes) return plan;
  return InputError(
      "a prompt of ", Counted(demand.prompt_tokens, "token"), " and a response of ",
      WithCommas(demand.response_tokens), " need a KV cache of ", HumanBytes(bytes),
      ", and its budget is ", HumanBytes(limits.bytes),
      "; raise sample.cache_gib, or lower sample.max_tokens",
      may_shrink ? "" : " or sample.max_sequences, which basic exact mode decodes at once");
}

// Gives every replica all rollouts. Each has filled in only its own, and left the others empty.
void ShareRollouts(std::vector<Rollout>& rollouts, const Group& replicas, c10::Device device) {
  const auto summed = [&](const std::vector<double>& own) {
    const at::Tensor total = Upload(at::tensor(own, at::kDouble), device);
    replicas.AllReduce(total).Wait();
    const at::Tensor host = total.cpu();
    return std::vector(host.const_data_ptr<double>(), host.const_data_ptr<double>() + host.numel());
  };
  std::vector<double> numbers;
  numbers.reserve(rollouts.size());
  for (const Rollout& each : rollouts) numbers.push_back(static_cast<double>(each.ids.size()));
  const std::vector<double> lengths = summed(numbers);

  numbers.clear();
  for (size_t i = 0; i < rollouts.size(); ++i) {
    Rollout& each = rollouts[i];
    each.ids.resize(static_cast<size_t>(lengths[i]));
    each.log_probs.resize(each.ids.size());
    numbers.push_back(each.finished ? 1 : 0);
    numbers.insert(numbers.end(), each.ids.begin(), each.ids.end());
    numbers.insert(numbers.end(), each.log_probs.begin(), each.log_probs.end());
  }
  numbers = summed(numbers);
  for (auto next = numbers.begin(); Rollout& each : rollouts) {
    each.finished = *next++ != 0;
    for (TokenId& id : each.ids) id = static_cast<TokenId>(*next++);
    for (double& log_prob : each.log_probs) log_prob = *next++;
  }
}

class LocalSampler : public Sampler {
 public:
  absl::StatusOr<std::vector<Rollout>> Sample(const SampleRequest& request, ModelRunner& model,
                                              const EngineSettings& settings) const override {
    const Phase phase("sample");
    std::vector<Rollout> rollouts(request.prompts.size() * request.options.responses);
    if (rollouts.empty()) return rollouts;
    KEEL_ASSIGN_OR_RETURN(const CachePlan plan, PlanCache(request, model, settings));
    const Group& replicas = model.state().replicas;
    const int64_t shares = CountShares(request, model.state(), settings);
    model.HoldWeights();
    for (int64_t share = replicas.rank(); share < shares; share += replicas.size()) {
      const Range own = Range{0, std::ssize(rollouts)}.Part(share, shares);
      std::ranges::move(ReplicaDecoder(request, own, plan, model, settings).Run(),
                        rollouts.begin() + own.begin);
    }
    model.ReleaseWeights();
    if (replicas.size() > 1) ShareRollouts(rollouts, replicas, settings.device);

    const auto is_sound = [](const Rollout& each) { return std::isfinite(each.log_probs.back()); };
    if (std::ranges::all_of(rollouts, is_sound)) return rollouts;
    return RunError("the model's logits are not finite, so it cannot be sampled from. If training ",
                    "has diverged, a lower optimizer.lr may help");
  }
};
KEEL_REGISTER(Sampler, "local", LocalSampler,
              "Samples on the job's own ranks, with the weights that are being trained");

}  // namespace
}  // namespace keel
