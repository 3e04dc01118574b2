// One call of a loss on one rank, and the backward pass through it.
#pragma once

#include <cstdint>
#include <functional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "framework/training/objective/loss_sum.h"
#include "framework/training/objective/score.h"
#include "framework/training/objective/scored_tokens.h"

namespace keel {

// A term without its numbers.
struct TermKind {
  bool operator==(const TermKind&) const = default;
  bool minimized() const { return role == Term::Role::kMinimize; }

  std::string name;
  Term::Role role;
  Per per;
  Average average;
  double coefficient = 1;  // With its member's.
  const LossMember* member = nullptr;
};

// What a call of a loss does, whatever the scores are and whichever tokens it is given.
struct LossRecord {
  struct Pooling {
    bool operator==(const Pooling&) const = default;

    std::string caller;  // file:line:column
    int64_t size = 0;
    bool differentiable = false;
    const LossMember* member = nullptr;
  };

  std::vector<Pooling> poolings;
  std::vector<TermKind> terms;
  ScoreSet reads;
  bool needs_whole_examples = false;  // The sequences of an example.
};

// Sums a tensor in place over the ranks that share the examples. Unset for one rank.
using SumOverRanks = std::function<void(const at::Tensor&)>;

// What it is given must outlive it.
class LossPass {
 public:
  // A rehearsal: calls the loss on whole pieces with placeholder scores.
  LossPass(const LossSum& loss, const ScoredTokens& tokens);

  // Calls the loss. If it departs from `expected`, this throws LossError before communicating.
  // The ranks that share the examples call this together, and then Backward.
  LossPass(const LossSum& loss, const ScoredTokens& tokens, const Scores& scores,
           const LossRecord& expected, SumOverRanks sum_over_ranks = nullptr);

  // Values and weights are float64 and of the right size.
  const std::vector<Term>& terms() const { return terms_; }
  const LossRecord& record() const { return record_; }
  const ScoredTokens& tokens() const { return tokens_; }

  // The step's objective is the sum of the ranks' shares, so a term that all ranks hold must be in
  // the share of only one. Returns that sum's gradient for those of this rank's scores that have
  // one.
  Scores Backward(const at::Tensor& share);

 private:
  friend struct LossCall;

  // The two ends of an exchange, between which autograd's graph is cut.
  struct Exchange {
    at::Tensor partial;
    at::Tensor total;
  };

  void CallMembers();
  void Call(const LossMember& member);
  void AddTerm(const LossCall& call, Term term);
  void AddTermsOfNoTokens(const LossMember& member);
  void CheckAgainstDryRun(const LossMember& member) const;

  const LossSum& loss_;
  const ScoredTokens& tokens_;
  Scores scores_;
  const LossRecord* expected_ = nullptr;  // Null in a rehearsal.
  SumOverRanks sum_over_ranks_;
  std::vector<Term> terms_;
  LossRecord record_;
  std::vector<Exchange> exchanges_;
};

// One member's part of a pass: what stands behind TokenScores and SequenceScores.
struct LossCall {
  // `name` is the method that the loss called. The result is a copy, which it may change.
  at::Tensor Read(Score score, std::string_view name) const;
  at::Tensor Pool(const at::Tensor& partial, std::source_location caller) const;
  void NoteComparison() const { pass.record_.needs_whole_examples = true; }
  // `x` in float64, if it has one value for each `per`.
  at::Tensor Checked(const at::Tensor& x, Per per, std::string_view user) const;

  LossPass& pass;
  const LossMember& member;
  at::Tensor subset;  // Its tokens among the pass's, unless it sees all.
  ScoredTokens tokens;
};

// value x weight, and 0 where the weight is 0 whatever the value is.
at::Tensor Weighted(const Values& values);

}  // namespace keel
