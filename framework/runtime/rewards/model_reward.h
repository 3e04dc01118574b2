// A reward model as a reward. Unlike other rewards it runs on all ranks, split as the model is.
#pragma once

#include <memory>
#include <string>

#include "framework/input/chat/chat_template.h"
#include "framework/input/tokenizer/tokenizer.h"
#include "framework/runtime/checkpoint/open_model.h"
#include "framework/runtime/rewards/reward.h"
#include "framework/training/engine/model_runner.h"

namespace keel {

// Call Open as the job loads, and Load before Score. All ranks call Load and Score together.
class ModelReward : public Reward {
 public:
  explicit ModelReward(Options& options);

  // Finds the model's folder, and checks it. `vocabulary` is that of the model that is sampled
  // from.
  absl::Status Open(const ModelOpener& opener, int64_t vocabulary);
  const ModelSource& source() const { return source_; }

  // `settings` must outlive the use of this reward, which ends with Unload.
  absl::Status Load(const ParallelState& state, const EngineSettings& settings);
  void Unload() { runner_.reset(); }

  bool needs_text() const override { return false; }
  absl::Status CheckRow(const PromptRow& row) override;
  absl::StatusOr<Values> Score(std::span<const Completion> completions) override;

 private:
  // Returns the prompt and the response as the reward model reads them.
  absl::StatusOr<std::vector<TokenId>> Encode(const Completion& completion);

  std::string path_;
  bool reads_at_end_token_;
  ModelSource source_;
  bool shares_vocabulary_ = false;
  // These two are errors for a model that lacks them, which matters only if a row needs them.
  absl::StatusOr<std::unique_ptr<Tokenizer>> tokenizer_;
  absl::StatusOr<std::unique_ptr<ChatTemplate>> template_;
  const EngineSettings* settings_ = nullptr;
  std::unique_ptr<ModelRunner> runner_;
};

}  // namespace keel
