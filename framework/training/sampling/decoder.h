// Samples one replica's share of the responses, a token at a time.
#pragma once

#include <vector>

#include "framework/training/sampling/kv_cache.h"
#include "framework/training/sampling/sampler.h"
#include "framework/training/sampling/scheduler.h"

namespace keel {

// The tp and pp ranks of a replica must run their decoders together. They all learn each chosen
// token, so they make the same decisions. Under ep, the replicas of an ep group run the same number
// of forward passes, since each needs the others' experts. The arguments must outlive the decoder.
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
  // Tokens for one forward pass.
  struct Tokens {
    void Add(int64_t id, int64_t position, int64_t sequence_length);

    std::vector<int64_t> ids;
    std::vector<int64_t> positions;
    std::vector<int64_t> sequence_lengths;
  };

  int64_t LengthOf(const Running& each) {
    return std::ssize(PromptOf(each)) + std::ssize(RolloutOf(each).ids);
  }
  TokenId TokenAt(const Running& each, int64_t position);
  // Whether a response has carried its sequence past the model's length switch. All of its tokens
  // are then cached anew in its own rows, as transformers' generate does.
  bool HasSwitched(const Running& each);
  // Returns the cache's rows for all of a sequence's tokens, including the one to be decoded.
  CacheReads::Sequence RowsOf(const Running& each);

  // Starts as many responses as fit. Returns the sequences that must be prefilled, in
  // micro-batches.
  std::vector<std::vector<Running>> StartMore();
  // Caches all but the last token of each sequence.
  void Prefill(const std::vector<Running>& sequences);
  // Appends a token to each running response, and ends those that are complete.
  void Extend();
  // Returns ChooseTokens' result for the running responses, on the host.
  at::Tensor Decode();
  // Returns the output of the model's last block on the last pipeline stage.
  at::Tensor RunBlocks(const Tokens& tokens, std::shared_ptr<const Attention> attention);
  void ReportProgress();
  bool HasStopString(TokenSpan ids) const;

  const SampleRequest& request_;
  int64_t first_response_;
  CachePlan plan_;
  ModelRunner& model_;
  const EngineSettings& settings_;
  int64_t length_switch_;
  KvCache cache_;
  ResponseScheduler scheduler_;
  std::vector<Rollout> rollouts_;
};

}  // namespace keel
