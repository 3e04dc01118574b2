// The interface of a loss. A loss declares its scope by its base class, TokenLoss, SequenceLoss or
// BatchLoss, and is written as if for a single device. From the scope, the engine chooses how to
// reduce gradients and metrics across ranks.
//
// A loss sees only scored tokens, as flat float64 tensors on the rank's device. It must keep no
// state between calls. It must also make the same calls on its arguments whatever the scores are
// and however few tokens it is given, because some of those calls are collectives.
#pragma once

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include <ATen/ATen.h>

#include "framework/core/config/options.h"
#include "framework/core/registry/registry.h"
#include "framework/input/data/example.h"
#include "framework/training/objective/terms.h"

namespace keel {

struct LossCall;

// A tolerance for comparisons. Where the policy equals the reference, their difference is only
// rounding error and has an arbitrary sign, so compare with kTie rather than with 0.
inline constexpr double kTie = 1e-9;

// An extra output of the model: one number for each token, computed from the final hidden state.
enum class ScalarHead : uint8_t {
  kNone,
  kBeforeToken,  // Uses the hidden state that predicts the token, as a critic's value does.
  kAfterToken,   // Uses the token's own hidden state, as a reward does. The model has no logits.
};

// What a loss needs from the engine beyond the scores of the model's own logits. Designated
// initialisers must name the fields in this order; new fields are added at the end.
struct Needs {
  Responses responses = Responses::kOne;
  bool reference = false;   // The loss reads the frozen reference model's log-probabilities.
  bool old_policy = false;  // The loss reads the log-probabilities of the rollouts' policy.
  std::vector<NumberColumn> columns;
  ScalarHead scalar_head = ScalarHead::kNone;
  int logit_values = 0;     // The number of tensors that FromLogits returns.
  bool teacher = false;     // FromLogits also receives the frozen model's logits.
  bool mismatched = false;  // A BatchLoss on single responses reads mismatched_log_ratio().
};

// The input of a TokenLoss. Every method returns a [tokens] tensor, and the engine computes only
// the scores that the loss reads.
class TokenScores {
 public:
  explicit TokenScores(const LossCall& call) : call_(call) {}

  // These four come from the model being trained, and are differentiable. log_prob is the target
  // token's log-probability. The other three describe the distribution that predicts the token.
  at::Tensor log_prob() const;
  at::Tensor entropy() const;
  at::Tensor log_sum_exp() const;
  at::Tensor mean_logit() const;
  // Returns 1 where the target token has the largest logit, and 0 elsewhere. A tie goes to the
  // lowest token id.
  at::Tensor top_is_right() const;

  // A loss may call these only if its needs() asks for them. scalar and from_logits are
  // differentiable.
  at::Tensor scalar() const;
  at::Tensor from_logits(int index = 0) const;
  at::Tensor reference_log_prob() const;
  at::Tensor old_log_prob() const;

  // The remaining methods return data rather than model outputs, so a term's weights may depend on
  // them.

  // Returns a column that needs().columns lists. A value given for a whole response or example is
  // repeated for each of its tokens.
  at::Tensor column(std::string_view key) const;
  // Returns the advantage that the trainer gave each token. It requires Responses::kGroup.
  at::Tensor advantage() const;

  // These return int64 tensors. position and sequence_length count from the start of the prompt.
  // response_index and response_length count only scored tokens, so they skip the user's turns of a
  // chat. Both position and response_index start at 0.
  at::Tensor token_id() const;
  at::Tensor position() const;
  at::Tensor sequence_length() const;
  at::Tensor response_index() const;
  at::Tensor response_length() const;

 protected:
  const LossCall& call() const { return call_; }

 private:
  const LossCall& call_;
};

// The input of a SequenceLoss. It describes whole examples, but this rank may hold only some of
// their tokens, or none. The pooling methods (Sum, Mean, Last and Gather) all-reduce, so their
// results cover the tokens of all ranks.
class SequenceScores : public TokenScores {
 public:
  using TokenScores::TokenScores;
  using Caller = std::source_location;

  // These return each sequence's sum, mean or last value. [tokens] -> [sequences]
  at::Tensor Sum(const at::Tensor& per_token, Caller caller = Caller::current()) const;
  at::Tensor Mean(const at::Tensor& per_token, Caller caller = Caller::current()) const;
  at::Tensor Last(const at::Tensor& per_token, Caller caller = Caller::current()) const;

  // Repeats each sequence's value for its tokens. [sequences] -> [tokens]
  at::Tensor Spread(const at::Tensor& per_sequence) const;

  // Returns all of each sequence's values in order, for what a sum cannot express, such as a
  // cumulative sum or a maximum. [tokens] -> one [length] tensor for each sequence
  std::vector<at::Tensor> Gather(const at::Tensor& per_token,
                                 Caller caller = Caller::current()) const;
  // The inverse of Gather: returns the values at this rank's tokens. [tokens]
  at::Tensor Scatter(const std::vector<at::Tensor>& sequences) const;

  // For bindings to other languages, these take the place of the call as text, such as "loss.py:9".
  at::Tensor Sum(const at::Tensor& per_token, std::string_view caller) const;
  at::Tensor Mean(const at::Tensor& per_token, std::string_view caller) const;
  at::Tensor Last(const at::Tensor& per_token, std::string_view caller) const;
  std::vector<at::Tensor> Gather(const at::Tensor& per_token, std::string_view caller) const;

  // The number of scored tokens in each sequence, at least 1. [sequences]
  at::Tensor length() const;

  // These return a column of needs().columns as [sequences] and as [examples]. The column's
  // declared `per` must not be finer than the result.
  at::Tensor sequence_column(std::string_view key) const;
  at::Tensor example_column(std::string_view key) const;

  // The methods below are the only way to compare an example's sequences. If a loss calls none of
  // them and has no PerExample term, the engine may split a large group over micro-batches.

  // These return the value of each pair's chosen or rejected response. [sequences] -> [examples]
  at::Tensor Chosen(const at::Tensor& per_sequence) const;
  at::Tensor Rejected(const at::Tensor& per_sequence) const;
  // Splits the values by example. [sequences] -> one [responses] tensor for each example
  std::vector<at::Tensor> Groups(const at::Tensor& per_sequence) const;

  // The inverse of Chosen and Rejected. Two of [examples] -> [sequences]
  at::Tensor FromPairs(const at::Tensor& chosen, const at::Tensor& rejected) const;
  // Repeats each example's value for its responses. [examples] -> [sequences]
  at::Tensor FromExamples(const at::Tensor& per_example) const;
};

// The input of a BatchLoss: all tokens of the global batch, in its order, on the CPU.
class BatchScores : public SequenceScores {
 public:
  using SequenceScores::SequenceScores;

  // Joins each prompt with the response of the example before it, and the first prompt with the
  // last response. Returns the sum of log(model / reference) over that response, without a
  // gradient. It requires needs().mismatched. [examples]
  at::Tensor mismatched_log_ratio() const;
};

// The argument of FromLogits: the logits of one or more scored tokens over the whole vocabulary, in
// float32 or wider. The loss must not modify these tensors.
struct Logits {
  at::Tensor model;     // [tokens, vocabulary]. Differentiable.
  at::Tensor teacher;   // The frozen model's logits, defined only if needs().teacher is set.
  at::Tensor token_id;  // [tokens]
};

// The common base of all losses. Derive from one of the three classes below, not from this one.
class Loss {
 public:
  static constexpr std::string_view kKind = "loss";
  enum class Scope : uint8_t { kToken, kSequence, kBatch };

  virtual ~Loss() = default;

  virtual Needs needs() const { return {}; }

  // Override this to compute per-token values that TokenScores does not offer. It must return
  // needs().logit_values tensors of shape [tokens], which Compute reads with from_logits(). A
  // token's values may depend only on its own row of the logits.
  virtual std::vector<at::Tensor> FromLogits(const Logits& /*logits*/) const { return {}; }

  // Return true if the loss detaches a score on purpose, so that its gradient is not expected to
  // match finite differences of its value.
  virtual bool stops_gradient() const { return false; }

  // A loss may return a hash of its code. A run then refuses to resume with other code.
  virtual std::string code_digest() const { return ""; }

  Scope scope() const { return scope_; }

 private:
  friend class TokenLoss;
  friend class SequenceLoss;
  friend class BatchLoss;
  explicit Loss(Scope scope) : scope_(scope) {}

  Scope scope_;
};

// A loss in which each token's value depends only on that token. Compute may be given any non-empty
// subset of the batch's scored tokens.
class TokenLoss : public Loss {
 public:
  TokenLoss() : Loss(Scope::kToken) {}
  virtual void Compute(const TokenScores& in, Terms& out) const = 0;
};

// A loss in which a value may depend on a whole example, but not on other examples.
class SequenceLoss : public Loss {
 public:
  SequenceLoss() : Loss(Scope::kSequence) {}
  virtual void Compute(const SequenceScores& in, Terms& out) const = 0;
};

// A loss in which anything may depend on the whole global batch, as in a sort or a quantile. Its
// weights may depend on the scores too, but must have no gradient. A batch may be as small as one
// example. If a rank has several micro-batches, this costs a second forward pass.
class BatchLoss : public Loss {
 public:
  BatchLoss() : Loss(Scope::kBatch) {}
  virtual void Compute(const BatchScores& in, Terms& out) const = 0;
};

// Registers a loss, as in KEEL_REGISTER_LOSS("name", Class). An optional third argument is the
// one-line summary that `keel list` prints.
#define KEEL_REGISTER_LOSS(name, Module, ...) \
  KEEL_REGISTER(::keel::Loss, name, Module, "" __VA_ARGS__)

}  // namespace keel
