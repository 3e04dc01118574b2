// The loss contract. A loss declares its scope by its base class and writes single-device maths;
// the engine picks the gradient reduction and the reporting path.
//
// A loss sees only scored tokens, as flat float64 tensors. It keeps no state between calls, and
// makes the same calls on its arguments whatever the scores are and however few tokens it is given.
#pragma once

#include <cstdint>
#include <source_location>
#include <string_view>
#include <vector>

#include <ATen/ATen.h>

#include "framework/config/options.h"
#include "framework/loss/terms.h"
#include "framework/registry/registry.h"

namespace keel {

class LossPass;

// Where the policy equals the reference, differences are pure rounding. Compare with this, not 0.
inline constexpr double kTie = 1e-9;

enum class Responses : uint8_t {
  kOne,   // A prompt and a response.
  kPair,  // A prompt, a chosen response and a rejected one.
};

// What the engine must provide.
struct Needs {
  Responses responses = Responses::kOne;
  bool reference = false;  // A frozen model's log-probabilities.
};

// Each is [tokens].
class TokenScores {
 public:
  explicit TokenScores(LossPass& pass) : pass_(pass) {}

  // Of each token, under the model in training. Differentiable.
  at::Tensor log_prob() const;
  at::Tensor reference_log_prob() const;

  // Integers. A position counts from the start of the prompt.
  at::Tensor token_id() const;
  at::Tensor position() const;

 protected:
  LossPass& pass() const { return pass_; }

 private:
  LossPass& pass_;
};

// Whole examples, but perhaps only some of their tokens, or none. Pooling covers them all.
class SequenceScores : public TokenScores {
 public:
  using TokenScores::TokenScores;
  using Caller = std::source_location;

  // [tokens] -> [sequences]
  at::Tensor Sum(const at::Tensor& per_token, Caller caller = Caller::current()) const;
  at::Tensor Mean(const at::Tensor& per_token, Caller caller = Caller::current()) const;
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

  // One side of each pair. [sequences] -> [examples]
  at::Tensor Chosen(const at::Tensor& per_sequence) const;
  at::Tensor Rejected(const at::Tensor& per_sequence) const;
};

// Derive from TokenLoss or SequenceLoss.
class Loss {
 public:
  static constexpr std::string_view kKind = "loss";

  enum class Scope : uint8_t { kToken, kSequence };

  virtual ~Loss() = default;

  virtual Needs needs() const { return {}; }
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

}  // namespace keel

// KEEL_REGISTER_LOSS("name", Class), with a one-line summary for `keel list` as a third argument.
#define KEEL_REGISTER_LOSS(name, Module, ...) \
  KEEL_REGISTER(::keel::Loss, name, Module, "" __VA_ARGS__)
