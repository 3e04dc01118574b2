// One call of a loss on one rank, and the backward pass through it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/training/objective/loss_sum.h"
#include "framework/training/objective/score.h"
#include "framework/training/objective/scored_tokens.h"

namespace keel {

// The description of a term, without its values and weights.
struct TermKind {
  bool operator==(const TermKind&) const = default;
  bool minimized() const { return role == Term::Role::kMinimize; }

  std::string name;
  Term::Role role;
  Per per;
  Average average;
  double coefficient = 1;  // Includes the coefficient of its member.
  const LossMember* member = nullptr;
};

// The calls that a loss made and the terms that it gave. They must not depend on the scores, or on
// which tokens the rank holds.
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
  bool needs_whole_examples = false;  // Whether an example's sequences must share a micro-batch.
};

// Sums a tensor in place over the ranks that share the examples. Unset for one rank.
using SumOverRanks = std::function<void(const at::Tensor&)>;

// The arguments of either constructor must outlive the pass.
class LossPass {
 public:
  // Makes a dry run: it calls the loss with placeholder scores.
  // `tokens` must hold all scored tokens of its pieces.
  LossPass(const LossSum& loss, const ScoredTokens& tokens);

  // Calls the loss on real scores. If the loss departs from `expected`, the record of its dry run,
  // this throws LossError before communicating. The ranks that share the examples must call this
  // together, and then Backward.
  LossPass(const LossSum& loss, const ScoredTokens& tokens, const Scores& scores,
           const LossRecord& expected, SumOverRanks sum_over_ranks = nullptr);

  // The terms' values and weights are float64, and their shapes have been checked.
  const std::vector<Term>& terms() const { return terms_; }
  bool is_dry_run() const { return expected_ == nullptr; }
  const LossRecord& record() const { return record_; }
  const ScoredTokens& tokens() const { return tokens_; }

  // Backpropagates `share`, this rank's part of the step's objective. The objective is the sum of
  // all ranks' shares, so a term that every rank holds must be in only one rank's share. Returns
  // the objective's gradient with respect to this rank's scores, omitting scores that have none.
  Scores Backward(const at::Tensor& share);

 private:
  friend struct LossCall;

  // The input and the output of a pooling all-reduce. The autograd graph is cut between them.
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
  const LossRecord* expected_ = nullptr;  // Null in a dry run.
  SumOverRanks sum_over_ranks_;
  std::vector<Term> terms_;
  LossRecord record_;
  std::vector<Exchange> exchanges_;
};

// The call of one member loss within a pass. TokenScores and its subclasses are built on it.
struct LossCall {
  // Returns a copy of a score, which the loss may modify. `name` is the method that the loss
  // called, for error messages.
  at::Tensor Read(Score score, std::string_view name) const;
  at::Tensor Pool(const at::Tensor& partial, std::string_view caller) const;
  void NoteComparison() const { pass.record_.needs_whole_examples = true; }
  // Returns `x` in float64. Throws LossError unless `x` has one value for each `per` and is on the
  // scores' device.
  at::Tensor Checked(const at::Tensor& x, Per per, std::string_view user) const;

  LossPass& pass;
  const LossMember& member;
  at::Tensor subset;  // The indices of its tokens in the pass. Undefined if it sees all of them.
  ScoredTokens tokens;
};

// Returns value x weight. The result is 0 wherever the weight is 0, even if the value is not
// finite.
at::Tensor Weighted(const Values& values);

}  // namespace keel
