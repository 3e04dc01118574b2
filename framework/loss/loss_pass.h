// One call of a loss on one rank, and the backward pass through it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "framework/loss/loss.h"
#include "framework/loss/scored_tokens.h"

namespace keel {

// A loss broke its contract. The message names it.
class LossError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct NamedLoss {
  [[noreturn]] void Fail(std::string_view problem) const;

  std::string name;
  std::shared_ptr<const Loss> loss;
};

// A term without its numbers.
struct TermKind {
  bool operator==(const TermKind&) const = default;
  bool minimized() const { return role == Term::Role::kMinimize; }

  std::string name;
  Term::Role role;
  Values::Per per;
  Average average;
};

// What a call of a loss does, whatever the scores are and whichever tokens it is given.
struct LossRecord {
  struct Pooling {
    std::string caller;  // file:line:column
    int64_t size = 0;
    bool differentiable = false;
  };

  std::vector<Pooling> poolings;
  std::vector<TermKind> terms;
};

// Sums a tensor in place over the ranks that share the examples. Unset for one rank.
using SumOverRanks = std::function<void(const at::Tensor&)>;

class LossPass {
 public:
  // Calls the loss. If it departs from `expected`, this throws LossError before communicating.
  // The ranks that share the examples call this together, and then Backward. The first two
  // arguments and `expected` must outlive the pass.
  LossPass(const NamedLoss& loss, const ScoredTokens& tokens, const Scores& scores,
           const LossRecord* expected = nullptr, SumOverRanks sum_over_ranks = nullptr);

  // Values and weights are float64 and of the right size.
  const std::vector<Term>& terms() const { return terms_.list_; }
  const LossRecord& record() const { return record_; }
  const ScoredTokens& tokens() const { return tokens_; }

  // The step's objective is the sum of the ranks' shares, so a term that all ranks hold must be in
  // the share of only one. Returns that sum's gradient for this rank's log-probabilities.
  at::Tensor Backward(const at::Tensor& share);

 private:
  friend class TokenScores;
  friend class SequenceScores;

  // The two ends of an exchange, between which autograd's graph is cut.
  struct Exchange {
    at::Tensor partial;
    at::Tensor total;
  };

  void Call();
  void Normalize(Term& term) const;
  at::Tensor Checked(const at::Tensor& x, Values::Per per, std::string_view user) const;
  at::Tensor Pool(const at::Tensor& partial, std::source_location caller);
  at::Tensor SideOfPairs(const at::Tensor& per_sequence, int side) const;

  const NamedLoss& loss_;
  const ScoredTokens& tokens_;
  Scores scores_;
  const LossRecord* expected_;
  SumOverRanks sum_over_ranks_;

  Terms terms_;
  LossRecord record_;
  std::vector<Exchange> exchanges_;
};

// value x weight, and 0 where the weight is 0 whatever the value is.
at::Tensor Weighted(const Values& values);

}  // namespace keel
