// The extension point for rewards, which score sampled responses.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/token_id.h"
#include "framework/core/registry/registry.h"
#include "framework/input/data/prompt_row.h"

namespace keel {

// One sampled response, with the row that it answers.
struct Completion {
  const PromptRow& row;
  TokenSpan prompt_ids;
  TokenSpan ids;  // They include the end token, if the model wrote one.
  // These two are decoded as valid UTF-8, without special tokens. They are nullopt if there is no
  // tokenizer.
  std::optional<std::string> prompt_text;
  std::optional<std::string> text;
  bool finished = false;  // False if the response was cut off at a limit on its length.
};

// Rewards run on rank 0 alone, which sends their results to the other ranks.
class Reward {
 public:
  static constexpr std::string_view kKind = "reward";

  // A value is nullopt where the reward does not apply to a completion.
  using Values = std::vector<std::optional<double>>;

  virtual ~Reward() = default;

  // Return false if the reward can do without Completion::text, and so without a tokenizer.
  virtual bool needs_text() const { return true; }

  // Called for each row of the data as the job loads, so that a bad row is found at once.
  virtual absl::Status CheckRow(const PromptRow& /*row*/) { return absl::OkStatus(); }

  // Called once before the first call of Score, for work that is too costly for the constructor.
  virtual absl::Status Start() { return absl::OkStatus(); }

  // Returns a value for each completion. After an error or an exception, Keel calls this again for
  // one completion at a time, to find the row at fault. Lines of an error after its first are
  // printed as they are, which suits a traceback.
  virtual absl::StatusOr<Values> Score(std::span<const Completion> completions) = 0;
};

// A reward that scores each completion by itself.
class CompletionReward : public Reward {
 public:
  virtual absl::StatusOr<double> ScoreOne(const Completion& completion) const = 0;

  absl::StatusOr<Values> Score(std::span<const Completion> completions) final {
    Values values;
    for (const Completion& completion : completions) {
      KEEL_ASSIGN_OR_RETURN(values.emplace_back(), ScoreOne(completion));
    }
    return values;
  }
};

// Registers a reward, as in KEEL_REGISTER_REWARD("name", Class, "The summary for `keel list`").
#define KEEL_REGISTER_REWARD(name, Module, ...) \
  KEEL_REGISTER(::keel::Reward, name, Module, "" __VA_ARGS__)

}  // namespace keel
