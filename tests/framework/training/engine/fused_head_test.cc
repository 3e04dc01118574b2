// The fused head against autograd over the whole logits, for any split of the vocabulary.

#include "framework/training/engine/fused_head.h"

#include "tests/support/jobs.h"
#include "tests/support/ranks.h"

namespace keel {
namespace {

Scores PlainScores(const at::Tensor& logits, const at::Tensor& targets) {
  const at::Tensor log_p = logits.log_softmax(1);
  return {{Score::kLogProb, log_p.gather(1, targets.unsqueeze(1)).squeeze(1)},
          {Score::kEntropy, -(log_p.exp() * log_p).sum(1)},
          {Score::kLogSumExp, logits.logsumexp(1)},
          {Score::kMeanLogit, logits.mean(1)},
          {Score::kTopIsRight, (logits.argmax(1) == targets).to(at::kDouble)}};
}

void ExpectPlainValues(int64_t vocabulary, int ranks, const ScoreSet& wanted, bool recompute) {
  const at::Tensor weight = (3 * at::randn({vocabulary, 6}, at::kDouble)).requires_grad_();
  const at::Tensor hidden = at::randn({11, 6}, at::kDouble).requires_grad_();
  const at::Tensor logits = at::linear(hidden, weight);
  const at::Tensor targets =
      at::where(at::arange(11) < 4, logits.argmax(1), at::randint(vocabulary, {11}, at::kLong));
  const Scores expected = PlainScores(logits, targets);
  Scores grads;
  for (const Score score : wanted) {
    if (!IsDifferentiable(score)) continue;
    expected.at(score).backward(grads[score] = at::randn({11}, at::kDouble), /*retain_graph=*/true);
  }

  OnRanks(Along(&Axes::tp, ranks), [&](const ParallelState& state) {
    const ShardSpec shard = {0, Range{0, vocabulary}.Part(state.place.tp, ranks)};
    const at::Tensor value = shard.PartOf(weight.detach());
    Parameter part = {
        .shape = {vocabulary, 6}, .shard = shard, .value = value, .grad = at::zeros_like(value)};
    const FusedHead head(part, shard.range, state.tp);

    const at::Tensor columns = head.Logits(hidden.detach());
    const at::Tensor rows = head.ToWholeRows(columns);
    EXPECT_TRUE(Close(rows, logits.slice(0, head.OwnTokens(11).begin, head.OwnTokens(11).end)));
    EXPECT_TRUE(head.FromWholeRows(rows, 11).equal(columns));

    FusedHead::Chunk chunk = head.Forward(hidden.detach(), targets, wanted);
    EXPECT_EQ(chunk.scores.size(), wanted.size() + (wanted.contains(Score::kLogProb) ? 0 : 1));
    for (const Score score : wanted) EXPECT_TRUE(Close(chunk.scores.at(score), expected.at(score)));
    if (recompute) chunk.logits.reset();
    const at::Tensor hidden_grad = head.Backward(chunk, grads);
    state.tp.AllReduce(hidden_grad).Wait();
    EXPECT_TRUE(Close(hidden_grad, hidden.grad()));
    EXPECT_TRUE(Close(part.grad, shard.PartOf(weight.grad())));
  });
}

TEST(FusedHeadTest, EqualsThePlainFormulas) {
  at::manual_seed(0);
  const ScoreSet all = {Score::kLogProb, Score::kEntropy, Score::kLogSumExp, Score::kMeanLogit,
                        Score::kTopIsRight};
  for (const ScoreSet& wanted : {all, {Score::kLogProb}, {Score::kEntropy}, {Score::kMeanLogit}}) {
    ExpectPlainValues(37, 1, wanted, /*recompute=*/false);
    ExpectPlainValues(37, 4, wanted, /*recompute=*/true);
    ExpectPlainValues(3, 4, wanted, /*recompute=*/false);
  }
}

// With all weights 0 the logits are equal, so the smoothed loss and the entropy are log 37, and the
// top token is id 0. A rank that used its own part of the vocabulary would give log 9 or log 10.
TEST(FusedHeadTest, SmoothingEntropyAndTiesAreOverTheWholeVocabulary) {
  const TinyJob job(
      IdsRow({5}, {0, 20, 0, 36, 9}),
      "model.initializer_range=0 loss.label_smoothing=0.3 loss.report_entropy=true loss.z_loss=1");
  for (const int tp : {1, 2, 4}) {
    const Outcome run = job.Run(absl::StrCat("tp=", tp));
    EXPECT_NEAR(run["cross_entropy"], 3.610918, 5e-7);
    EXPECT_NEAR(run["entropy"], 3.610918, 5e-7);
    EXPECT_NEAR(run["loss"], 3.610918 + 3.610918 * 3.610918, 5e-6);
    EXPECT_EQ(run["accuracy"], 0.4);
  }
}

}  // namespace
}  // namespace keel
