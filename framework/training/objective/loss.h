// The loss contract. A loss declares its scope by its base class and writes single-device maths;
// the engine picks the gradient reduction and the reporting path.
//
// A loss sees only scored tokens, as flat float64 tensors on the rank's device. It keeps no state
// between calls, and makes the same calls on its arguments whatever the scores are and however few
// tokens it is given.
#pragma once

#include <cstdint>
#include <source_location>
#include <string_view>
#include <vector>

#include <ATen/ATen.h>

#include "framework/core/config/options.h"
#include "framework/core/registry/registry.h"
#include "framework/input/data/example.h"
#include "framework/training/objective/terms.h"

namespace keel {

struct LossCall;

// Where the policy equals the reference, differences are pure rounding. Compare with this, not 0.
inline constexpr double kTie = 1e-9;

// A further output of the model: one number, from the same hidden state as the logits.
enum class ScalarHead : uint8_t {
  kNone,
  kBeforeToken,  // From the state that predicts the token, as a critic's value is.
  kAfterToken,   // From the state that has read it, as a reward is. The model then has no logits.
};

// What the engine must provide, beyond what the model's own logits give. Name its fields in this
// order; new ones are added at the end.
struct Needs {
  Responses responses = Responses::kOne;
  bool reference = false;   // A frozen model's log-probabilities.
  bool old_policy = false;  // Those of the policy that sampled the rollouts.
  std::vector<NumberColumn> columns;
  ScalarHead scalar_head = ScalarHead::kNone;
  int logit_values = 0;  // How many values FromLogits gives for each token.
  bool teacher = false;  // FromLogits is given the frozen model's logits too.
};

// Each is [tokens], and is computed only for a loss that reads it.
class TokenScores {
 public:
  explicit TokenScores(const LossCall& call) : call_(call) {}

  // Under the model in training, and differentiable. The first is of the token; the others are of
  // the distribution that predicts it.
  at::Tensor log_prob() const;
  at::Tensor entropy() const;
  at::Tensor log_sum_exp() const;
  at::Tensor mean_logit() const;
  // 1 where the token has the largest logit, else 0. A tie goes to the lowest id.
  at::Tensor top_is_right() const;

  // These must be in needs(). The first two are differentiable.
  at::Tensor scalar() const;
  at::Tensor from_logits(int index = 0) const;
  at::Tensor reference_log_prob() const;
  at::Tensor old_log_prob() const;

  // The rest are data, so weights may depend on them.

  // One of needs().columns. A number for a response or an example is repeated for its tokens.
  at::Tensor column(std::string_view key) const;
  // With Responses::kGroup: how much better than usual the trainer judges the token.
  at::Tensor advantage() const;

  // Integers. A position and a sequence's length count from the start of the prompt, and a
  // response's length counts the scored tokens.
  at::Tensor token_id() const;
  at::Tensor position() const;
  at::Tensor sequence_length() const;
  at::Tensor response_length() const;

 protected:
  const LossCall& call() const { return call_; }

 private:
  const LossCall& call_;
};

// Whole examples, but perhaps only some of their tokens, or none. Pooling covers them all.
class SequenceScores : public TokenScores {
 public:
  using TokenScores::TokenScores;
  using Caller = std::source_location;

  // [tokens] -> [sequences]
  at::Tensor Sum(const at::Tensor& per_token, Caller caller = Caller::current()) const;
  at::Tensor Mean(const at::Tensor& per_token, Caller caller = Caller::current()) const;
  at::Tensor Last(const at::Tensor& per_token, Caller caller = Caller::current()) const;

  // [sequences] -> [tokens]
  at::Tensor Spread(const at::Tensor& per_sequence) const;

  // Each sequence's values in order, for what a sum cannot express: a running sum, a maximum.
  // [tokens] -> a [length] for each sequence
  std::vector<at::Tensor> Gather(const at::Tensor& per_token,
                                 Caller caller = Caller::current()) const;
  // The inverse of Gather.
  at::Tensor Scatter(const std::vector<at::Tensor>& sequences) const;

  // The number of scored tokens in each sequence, at least 1. [sequences]
  at::Tensor length() const;

  // One of needs().columns, if it is no finer than this. [sequences], and [examples]
  at::Tensor sequence_column(std::string_view key) const;
  at::Tensor example_column(std::string_view key) const;

  // The ways to compare an example's sequences. A loss that uses none and has no PerExample term
  // may be given a large group in parts.

  // One side of each pair. [sequences] -> [examples]
  at::Tensor Chosen(const at::Tensor& per_sequence) const;
  at::Tensor Rejected(const at::Tensor& per_sequence) const;
  // [sequences] -> a [responses] for each example
  std::vector<at::Tensor> Groups(const at::Tensor& per_sequence) const;
};

// At least one scored token, with the whole vocabulary, in float32 or wider. Do not change them.
struct Logits {
  at::Tensor model;     // [tokens, vocabulary]. Differentiable.
  at::Tensor teacher;   // The same from the frozen model, if needs().teacher.
  at::Tensor token_id;  // [tokens]
};

// Derive from TokenLoss or SequenceLoss.
class Loss {
 public:
  static constexpr std::string_view kKind = "loss";
  enum class Scope : uint8_t { kToken, kSequence };

  virtual ~Loss() = default;

  virtual Needs needs() const { return {}; }

  // For what the scores cannot express: needs().logit_values tensors of [tokens], which Compute
  // reads as from_logits(). A token's values may depend on its own row alone.
  virtual std::vector<at::Tensor> FromLogits(const Logits& /*logits*/) const { return {}; }

  // True if it detaches a score on purpose, so that its gradient is not the slope of its value.
  virtual bool stops_gradient() const { return false; }

  Scope scope() const { return scope_; }

 private:
  friend class TokenLoss;
  friend class SequenceLoss;
  explicit Loss(Scope scope) : scope_(scope) {}

  Scope scope_;
};

// Each token's value depends on that token alone. Compute is given any non-empty subset of them.
class TokenLoss : public Loss {
 public:
  TokenLoss() : Loss(Scope::kToken) {}
  virtual void Compute(const TokenScores& in, Terms& out) const = 0;
};

// A value may depend on a whole example, but not on other examples.
class SequenceLoss : public Loss {
 public:
  SequenceLoss() : Loss(Scope::kSequence) {}
  virtual void Compute(const SequenceScores& in, Terms& out) const = 0;
};

// KEEL_REGISTER_LOSS("name", Class), with a one-line summary for `keel list` as a third argument.
#define KEEL_REGISTER_LOSS(name, Module, ...) \
  KEEL_REGISTER(::keel::Loss, name, Module, "" __VA_ARGS__)

}  // namespace keel
