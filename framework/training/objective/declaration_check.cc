#include "framework/training/objective/declaration_check.h"

#include <algorithm>
#include <array>

#include <ATen/core/grad_mode.h>

#include "framework/training/objective/made_up.h"
#include "framework/training/objective/objective.h"

namespace keel {
namespace {

constexpr int64_t kExamples = 5;
constexpr int64_t kLogitRows = 6;

bool Agree(const at::Tensor& a, const at::Tensor& b) {
  return at::allclose(a, b, /*rtol=*/1e-10, /*atol=*/1e-12, /*equal_nan=*/true);
}

bool IsFinite(const at::Tensor& x) { return x.isfinite().all().item<bool>(); }

// Checks that a token's results from FromLogits do not depend on the other tokens, and returns the
// values. [tokens, values]
at::Tensor CheckFromLogits(const LossMember& member, const Logits& logits) {
  const at::Tensor grads = UniformTensor({kLogitRows, member.needs.logit_values}, 0, "slopes");
  const auto values_and_gradient = [&](Range rows) {
    const at::AutoGradMode track_gradients(true);
    const auto some = [&](const at::Tensor& x) { return x.slice(0, rows.begin, rows.end).clone(); };
    const at::Tensor leaf = some(logits.model).requires_grad_();
    const at::Tensor values =
        member.FromLogits({leaf, some(logits.teacher), some(logits.token_id)});
    member.Guard([&] { (0 * leaf.sum() + (values * some(grads)).sum()).backward(); },
                 [] { return "in the backward pass of FromLogits"; });
    return at::cat({values.detach(), leaf.grad()}, 1);
  };
  const at::Tensor whole = values_and_gradient({0, kLogitRows});
  if (!IsFinite(whole)) member.Fail("has a value or a gradient in FromLogits that is not finite");
  if (!Agree(whole, at::cat({values_and_gradient({0, 1}), values_and_gradient({1, kLogitRows})}))) {
    member.Fail(
        "has other values or gradients in FromLogits when it is given only some of the "
        "tokens. A token's values may depend on its own row alone");
  }
  return whole.slice(1, 0, member.needs.logit_values);
}

at::Tensor CheckedLogitValues(const LossSum& loss, const at::Tensor& token_id, int64_t vocabulary,
                              uint64_t seed) {
  std::vector<at::Tensor> values = {at::empty({kLogitRows, 0}, at::kDouble)};
  for (const LossMember& member : loss.members()) {
    if (member.needs.logit_values == 0) continue;
    values.push_back(
        CheckFromLogits(member, RandomLogits(token_id.slice(0, 0, kLogitRows), vocabulary, seed)));
  }
  return at::cat(values, 1);
}

// A pass of the loss over the unsplit batch, with every tensor that it would have all-reduced.
struct WholePass {
  WholePass(const LossSum& loss, const Objective& objective, const ScoredTokens& tokens,
            const Scores& scores)
      : pass(loss, tokens, scores, objective.record,
             [this](const at::Tensor& total) { exchanged.push_back(total.clone()); }),
        gradients(pass.Backward(objective.Share(pass, /*is_first_rank=*/true))) {}

  std::vector<at::Tensor> exchanged;
  LossPass pass;
  Scores gradients;
};

class Checker {
 public:
  Checker(const LossSum& loss, const Batch& batch, int64_t vocabulary, uint64_t seed)
      : loss_(loss),
        batch_(batch),
        objective_(Objective::Of(loss, batch)),
        tokens_(ScoredTokens::Of(batch, WholeExamples(batch))),
        scores_(RandomScores(objective_.record.reads, tokens_.size(),
                             CheckedLogitValues(loss, tokens_.id, vocabulary, seed), seed)),
        whole_(loss, objective_, tokens_, scores_) {}

  void CheckWhole() const {
    for (int64_t i = 0; i < std::ssize(objective_.record.terms); ++i) CheckTerm(i);
    CheckThatItTrains();
    if (!loss_.has_batch_scope()) return;
    // An epoch's or an evaluation's last batch may have a single example.
    const ScoredTokens first = ScoredTokens::Of(batch_, WholeExamples(batch_, {0}));
    const LossPass alone(loss_, first);
    LossPass again(loss_, tokens_, scores_, objective_.record);
    Compare(again, true, at::arange(batch_.size()),
            "when it runs again on the same scores. Each rank runs a BatchLoss by itself, so the "
            "loss must use no random numbers and keep no state");
  }

  void CheckSplits() const {
    const int64_t count = tokens_.size();
    const at::Tensor all = at::arange(count, at::kLong);
    if (loss_.scope() == Loss::Scope::kSequence) {
      CheckMicroBatches();
      CheckShards({all.slice(0, 0, 0), all});
      CheckShards({all.slice(0, 0, 3), all.slice(0, 3, 4), all.slice(0, 0, 0), all.slice(0, 4)});
    } else {
      CheckShards(all.split(count / 8));
      CheckShards({all.slice(0, 0, 1), all.slice(0, 1).flip(0)});
    }
    CheckShards({all.slice(0, 0, count, 2), all.slice(0, 1, count, 2)});
  }

 private:
  void CheckTerm(int64_t index) const {
    const TermKind& kind = objective_.record.terms[index];
    const Values& values = whole_.pass.terms()[index].values;
    const std::string label = absl::StrCat("its term ", Quoted(kind.name));
    if (kind.minimized() ? !IsFinite(Weighted(values))
                         : Weighted(values).isnan().any().item<bool>()) {
      kind.member->Fail("is not finite in " + label);
    }
    if (!kind.minimized()) return;

    const at::Tensor weights =
        at::zeros_like(objective_.weights[index])
            .index_add_(0, tokens_.BatchSequences(values.per), values.weight);
    if (!kind.member->has_batch_scope() && !Agree(weights, objective_.weights[index])) {
      kind.member->Fail(
          absl::StrCat("weights ", label, " by the scores; make that a factor of the value"));
    }
    LossPass alone(loss_, tokens_, scores_, objective_.record);
    for (const auto& [score, grad] : alone.Backward(Weighted(alone.terms()[index].values).sum())) {
      if (!IsFinite(grad)) kind.member->Fail("has a non-finite gradient in " + label);
    }
  }

  void CheckThatItTrains() const {
    if (std::ranges::none_of(whole_.pass.terms(), [](const Term& term) {
          return term.role == Term::Role::kMinimize && term.values.value.requires_grad();
        })) {
      loss_.Fail("minimises nothing that depends on the model, so it cannot train");
    }
  }

  void CheckMicroBatches() const {
    for (const std::vector<int64_t>& examples : {std::vector<int64_t>{3}, {4, 0}, {1, 2}}) {
      CheckPieces(
          WholeExamples(batch_, examples),
          "when the other examples are in another micro-batch. A SequenceLoss may not couple "
          "examples, as a mean over the batch does; make it a BatchLoss");
    }
    if (objective_.record.needs_whole_examples) return;
    Pieces some = WholeExamples(batch_);
    for (Piece& piece : some) piece.responses = piece.responses.Part(1, 2);
    CheckPieces(some,
                "when it is given only some of an example's responses. Compare them through "
                "Chosen, Rejected or Groups");
  }

  void CheckPieces(const Pieces& pieces, std::string_view when) const {
    const ScoredTokens some = ScoredTokens::Of(batch_, pieces);
    std::vector<int64_t> examples(pieces.size());
    std::ranges::transform(pieces, examples.begin(), &Piece::example);
    LossRecord dry_run = LossPass(loss_, some).record();
    dry_run.terms = objective_.record.terms;
    LossPass pass(loss_, some, Select(scores_, some.batch_token), dry_run);
    Compare(pass, true, IndexTensor(examples), when);
  }

  // Simulates ranks that each hold one of `shards`, which list token indices. The ranks run one
  // after another. In place of an all-reduce, each receives the total from the unsplit pass, and
  // the ranks' contributions must add up to that total.
  void CheckShards(const std::vector<at::Tensor>& shards) const {
    std::vector<at::Tensor> sums;
    sums.reserve(whole_.exchanged.size());
    for (const at::Tensor& total : whole_.exchanged) sums.push_back(at::zeros_like(total));
    for (const at::Tensor& shard : shards) {
      size_t next = 0;
      const auto replay = [&](const at::Tensor& partial) {
        sums[next] += partial;
        partial.copy_(whole_.exchanged[next++]);
      };
      const ScoredTokens some = tokens_.Select(shard);
      LossPass pass(loss_, some, Select(scores_, shard), objective_.record, replay);
      Compare(pass, &shard == shards.data(), at::arange(batch_.size()), WhenSharing(loss_.scope()));
    }
    if (!std::ranges::equal(sums, whole_.exchanged, Agree)) {
      loss_.Fail(absl::StrCat("pools other values or gradients ", WhenSharing(loss_.scope())));
    }
  }

  static std::string_view WhenSharing(Loss::Scope scope) {
    return scope == Loss::Scope::kToken
               ? "when it is given only some of the tokens. In a TokenLoss a value may depend on "
                 "no other token; use a SequenceLoss and its pooling, or a BatchLoss"
               : "when ranks share the tokens. A SequenceLoss may combine tokens only through Sum, "
                 "Mean and Gather; a BatchLoss may combine them freely";
  }

  // Fails unless `pass` agrees with the unsplit pass. `examples` holds the index in the batch of
  // each of its examples.
  void Compare(LossPass& pass, bool is_first_rank, const at::Tensor& examples,
               std::string_view when) const {
    const std::array indices = {pass.tokens().batch_token, pass.tokens().batch_sequence, examples};
    for (size_t i = 0; i < pass.terms().size(); ++i) {
      const Term& part = pass.terms()[i];
      const Values& whole = whole_.pass.terms()[i].values;
      const at::Tensor& where = indices[static_cast<size_t>(whole.per)];
      const bool same_weights = Agree(part.values.weight, whole.weight.index_select(0, where));
      if (same_weights && Agree(Weighted(part.values), Weighted(whole).index_select(0, where)))
        continue;
      const LossMember& member = *objective_.record.terms[i].member;
      const bool by_token = member.loss->scope() == Loss::Scope::kToken;
      member.Fail(absl::StrCat("gives its term ", Quoted(part.name), " other ",
                               same_weights ? "values " : "weights ",
                               by_token ? WhenSharing(Loss::Scope::kToken) : when));
    }

    const Scores gradients = pass.Backward(objective_.Share(pass, is_first_rank));
    for (const auto& [score, expected] : Select(whole_.gradients, pass.tokens().batch_token)) {
      if (!Agree(gradients.contains(score) ? gradients.at(score) : at::zeros_like(expected),
                 expected)) {
        loss_.Fail(absl::StrCat("has another gradient ", when));
      }
    }
  }

  const LossSum& loss_;
  const Batch& batch_;
  Objective objective_;
  ScoredTokens tokens_;
  Scores scores_;
  WholePass whole_;
};

}  // namespace

absl::Status CheckDeclaration(const LossSum& loss, const Dataset& rows, int64_t vocabulary) {
  const Dataset ragged = RaggedExamples(rows, kExamples);
  Batch batch = FirstRows(ragged, kExamples);
  // A BatchLoss is never split. The other members of its sum must still keep to their scopes.
  std::vector<LossMember> members = loss.members();
  std::erase_if(members, [](const LossMember& member) { return member.has_batch_scope(); });
  const LossSum splittable(std::move(members));
  try {
    for (const uint64_t seed : {1, 2}) {
      batch.advantage = RandomAdvantages(batch, seed);
      batch.mismatched_log_ratio = 4 * UniformTensor({batch.size()}, seed, "mismatched") - 2;
      const Checker checker(loss, batch, vocabulary, seed);
      checker.CheckWhole();
      if (!loss.has_batch_scope()) {
        checker.CheckSplits();
      } else if (!splittable.members().empty()) {
        Checker(splittable, batch, vocabulary, seed).CheckSplits();
      }
    }
  } catch (const LossError& error) {
    return InputError(error.what());
  }
  return absl::OkStatus();
}

}  // namespace keel
