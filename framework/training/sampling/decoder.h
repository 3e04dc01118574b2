// Samples one replica's share of the responses, a token at a time.
#pragma once

#include <vector>

#include "framework/training/sampling/kv_cache.h"
#include "framework/training/sampling/sampler.h"
#include "framework/training/sampling/scheduler.h"

namespace keel {

// The tp and pp ranks of a replica must run their decoders together. They all learn each chosen
// token, so they make the same decisions. The arguments must outlive the decoder.
class ReplicaDecoder {
 public:
  // `model` must be holding its weights. `responses` are numbered as in Sampler::Sample's result.
  ReplicaDecoder(const SampleRequest& request, Range responses, const CachePlan& plan,
                 ModelRunner& model, const EngineSettings& settings);

  // Returns a rollout for each of the responses. A response ends at once if its log-probability is
  // not finite.
  std::vector<Rollout> Run() &&;

 private:
  using Running = ResponseScheduler::Running;

  TokenSpan PromptOf(const Running& each) const { return request_.prompts[each.prompt].ids; }
  Rollout& RolloutOf(const Running& each) { return rollouts_[each.response - first_response_]; }
  Range PromptRows(const Running& each) const;

  void Prefill(const std::vector<Running>& prompts);
  // Returns ChooseTokens' result for the running responses, on the host.
  at::Tensor Decode();
  // Returns the output of the model's last block on the last pipeline stage.
  at::Tensor RunBlocks(const std::vector<int64_t>& ids, const std::vector<int64_t>& positions,
                       std::shared_ptr<const Attention> attention);
  void ReportProgress();
  bool HasStopString(TokenSpan ids) const;

  const SampleRequest& request_;
  int64_t first_response_;
  CachePlan plan_;
  ModelRunner& model_;
  const EngineSettings& settings_;
  KvCache cache_;
  ResponseScheduler scheduler_;
  std::vector<Rollout> rollouts_;
};

}  // namespace keel
