#include "framework/loss/declaration_check.h"

#include <array>
#include <cmath>

#include "framework/base/random.h"
#include "framework/data/dataset.h"
#include "framework/loss/objective.h"

namespace keel {
namespace {

using Per = Values::Per;

constexpr int64_t kExamples = 5;

// The rows' own tokens, cut or repeated to ragged lengths.
Dataset RaggedExamples(std::span<const Example> rows) {
  constexpr std::array<size_t, 7> kLengths = {5, 1, 12, 3, 2, 33, 8};
  Dataset ragged;
  size_t made = 0;
  for (size_t i = 0; i < kExamples; ++i) {
    const Example& row = rows[i % rows.size()];
    std::vector<std::vector<TokenId>> responses;
    for (const TokenSpan source : row.responses) {
      auto& response = responses.emplace_back(kLengths[made++ % kLengths.size()]);
      if (row.prompt.empty()) response.emplace_back();
      for (size_t j = 0; j < response.size(); ++j) response[j] = source[j % source.size()];
    }
    ragged.Add({row.prompt, {responses.begin(), responses.end()}});
  }
  return ragged;
}

// Log-probabilities near the reference's, with some outliers so that clips and branches are taken.
Scores RandomScores(int64_t count, uint64_t seed) {
  const RandomStream random(seed, "scores");
  std::vector<double> policy(count);
  std::vector<double> reference(count);
  for (int64_t i = 0; i < count; ++i) {
    const auto uniform = [&](int64_t draw) { return random.Uniform(4 * i + draw); };
    reference[i] = std::log(uniform(0)) * (uniform(1) < 0.1 ? 12 : 1);
    policy[i] = -std::abs(reference[i] + (uniform(2) - 0.5) * (uniform(3) < 0.2 ? 8 : 0.4));
  }
  return {at::tensor(policy, at::kDouble), at::tensor(reference, at::kDouble)};
}

bool Agree(const at::Tensor& a, const at::Tensor& b) {
  return at::allclose(a, b, /*rtol=*/1e-10, /*atol=*/1e-12, /*equal_nan=*/true);
}

// The loss on whole examples, with what it passed through its exchanges.
struct WholePass {
  WholePass(const NamedLoss& loss, const Objective& objective, const ScoredTokens& tokens,
            const Scores& scores, const LossRecord& rehearsal)
      : pass(loss, tokens, scores, &rehearsal,
             [this](const at::Tensor& total) { exchanged.push_back(total.clone()); }),
        gradient(pass.Backward(objective.Share(pass, /*is_first_rank=*/true))) {}

  std::vector<at::Tensor> exchanged;
  LossPass pass;
  at::Tensor gradient;
};

class Checker {
 public:
  Checker(const NamedLoss& loss, const Batch& batch, uint64_t seed)
      : loss_(loss),
        batch_(batch),
        objective_(Objective::Of(loss, batch)),
        tokens_(ScoredTokens::Of(batch, batch.AllExamples())),
        scores_(RandomScores(tokens_.size(), seed)),
        rehearsal_(Rehearse(loss, tokens_)),
        whole_(loss, objective_, tokens_, scores_, rehearsal_) {}

  void Run() const {
    CheckWhole();
    const int64_t count = tokens_.size();
    const at::Tensor all = at::arange(count, at::kLong);
    if (loss_.loss->scope() == Loss::Scope::kSequence) {
      CheckExamples({3});
      CheckExamples({4, 0});
      CheckExamples({1, 2});
      CheckShards({all.slice(0, 0, 0), all});
      CheckShards({all.slice(0, 0, 3), all.slice(0, 3, 4), all.slice(0, 0, 0), all.slice(0, 4)});
    } else {
      CheckShards(all.split(count / 8));
      CheckShards({all.slice(0, 0, 1), all.slice(0, 1).flip(0)});
    }
    CheckShards({all.slice(0, 0, count, 2), all.slice(0, 1, count, 2)});
  }

 private:
  void CheckWhole() const {
    for (int64_t i = 0; i < std::ssize(objective_.terms); ++i) {
      const auto& [name, role, values] = whole_.pass.terms()[i];
      if (role != Term::Role::kMinimize) continue;
      if (!Weighted(values).isfinite().all().item<bool>()) {
        loss_.Fail(absl::StrCat("is not finite in its term ", Quoted(name)));
      }
      const at::Tensor weights =
          at::zeros_like(objective_.weights[i])
              .index_add_(0, tokens_.BatchSequences(values.per), values.weight);
      if (!Agree(weights, objective_.weights[i])) {
        loss_.Fail(absl::StrCat("weights its term ", Quoted(name),
                                " by the scores; make that a factor of the value"));
      }
    }
    if (!whole_.gradient.isfinite().all().item<bool>()) loss_.Fail("has a non-finite gradient");
    if (std::ranges::none_of(whole_.pass.terms(), [](const Term& term) {
          return term.role == Term::Role::kMinimize && term.values.value.requires_grad();
        })) {
      loss_.Fail("minimises nothing that depends on log_prob(), so it cannot train");
    }
  }

  // Some examples as a micro-batch of their own.
  void CheckExamples(const std::vector<int64_t>& examples) const {
    const ScoredTokens some = ScoredTokens::Of(batch_, examples);
    std::vector<at::Tensor> places;
    places.reserve(some.lengths.size());
    for (int64_t i = 0; i < some.batch_sequence.size(0); ++i) {
      places.push_back((tokens_.sequence == some.batch_sequence[i]).nonzero().flatten());
    }
    const at::Tensor indices = at::cat(places);
    LossRecord rehearsal = Rehearse(loss_, some);
    rehearsal.terms = objective_.terms;
    LossPass pass(loss_, some, scores_.Select(indices), &rehearsal);
    Compare(pass, true, {indices, some.batch_sequence, IndexTensor(examples)},
            "when the other examples are in another micro-batch. A SequenceLoss may not couple "
            "examples, as a mean over the batch does");
  }

  // All examples, with their tokens dealt to ranks. The ranks run one after another: each is handed
  // the whole pass's totals, and what they put in must add up to those.
  void CheckShards(const std::vector<at::Tensor>& shards) const {
    const std::string_view when =
        loss_.loss->scope() == Loss::Scope::kToken
            ? "when it is given only some of the tokens. In a TokenLoss a value may depend on no "
              "other token; use a SequenceLoss and its pooling"
            : "when ranks share the tokens. A SequenceLoss may combine tokens only through Sum, "
              "Mean and Gather";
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
      LossPass pass(loss_, some, scores_.Select(shard), &rehearsal_, replay);
      Compare(pass, &shard == shards.data(),
              {shard, tokens_.batch_sequence, IndexTensor(batch_.AllExamples())}, when);
    }
    if (!std::ranges::equal(sums, whole_.exchanged, Agree)) {
      loss_.Fail(absl::StrCat("pools other values or gradients ", when));
    }
  }

  // `indices` gives the pass's tokens, sequences and examples among the whole pass's.
  void Compare(LossPass& pass, bool is_first_rank, const std::array<at::Tensor, 3>& indices,
               std::string_view when) const {
    for (size_t i = 0; i < pass.terms().size(); ++i) {
      const Term& part = pass.terms()[i];
      const Values& whole = whole_.pass.terms()[i].values;
      const at::Tensor& where = indices[static_cast<size_t>(whole.per)];
      const bool same_weights = Agree(part.values.weight, whole.weight.index_select(0, where));
      if (!same_weights || !Agree(Weighted(part.values), Weighted(whole).index_select(0, where))) {
        loss_.Fail(absl::StrCat("gives its term ", Quoted(part.name), " other ",
                                same_weights ? "values " : "weights ", when));
      }
    }
    const at::Tensor gradient = pass.Backward(objective_.Share(pass, is_first_rank));
    const at::Tensor& tokens = indices[static_cast<size_t>(Per::kToken)];
    if (!Agree(gradient, whole_.gradient.index_select(0, tokens))) {
      loss_.Fail(absl::StrCat("has another gradient ", when));
    }
  }

  const NamedLoss& loss_;
  const Batch& batch_;
  Objective objective_;
  ScoredTokens tokens_;
  Scores scores_;
  LossRecord rehearsal_;
  WholePass whole_;
};

}  // namespace

absl::Status CheckDeclaration(const NamedLoss& loss, std::span<const Example> rows) {
  const Dataset ragged = RaggedExamples(rows);
  std::vector<Example> examples(kExamples);
  for (int64_t i = 0; i < kExamples; ++i) examples[i] = ragged[i];
  const Batch batch(std::move(examples));
  try {
    for (const uint64_t seed : {1, 2}) Checker(loss, batch, seed).Run();
  } catch (const LossError& error) {
    return InputError(error.what());
  }
  return absl::OkStatus();
}

}  // namespace keel
