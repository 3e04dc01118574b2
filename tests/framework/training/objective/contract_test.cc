// Losses that break the contract are refused by name, and never hang a job.

#include <functional>

#include "framework/training/objective/declaration_check.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::HasSubstr;

template <typename Base, typename Input>
class Written : public Base {
 public:
  using Body = std::function<void(const Input&, Terms&)>;

  explicit Written(Body body) : body_(std::move(body)) {}
  void Compute(const Input& in, Terms& out) const override { body_(in, out); }

 private:
  Body body_;
};
using Token = Written<TokenLoss, TokenScores>;
using Sequence = Written<SequenceLoss, SequenceScores>;

template <typename Kind>
absl::Status Check(const typename Kind::Body& body) {
  const std::vector<TokenId> ids = {3, 1, 4, 1, 5, 9, 2, 6};
  return CheckDeclaration(LossSum({{"mine", std::make_shared<Kind>(body)}}),
                          DatasetOf({{ids, {ids}}}), kTinyVocabulary);
}

// A loss with one term, "x".
absl::Status CheckToken(Values (*term)(const TokenScores&)) {
  return Check<Token>([=](const TokenScores& in, Terms& out) { out.Minimize("x", term(in)); });
}
absl::Status CheckSequence(Values (*term)(const SequenceScores&)) {
  return Check<Sequence>(
      [=](const SequenceScores& in, Terms& out) { out.Minimize("x", term(in)); });
}

#define TERM(expression) [](const auto& in) -> Values { return expression; }

TEST(DeclarationTest, HonestLossesPass) {
  EXPECT_EQ(CheckToken(TERM(PerToken(in.log_prob().clamp_min(-3)).WeightedBy(in.token_id()))),
            absl::OkStatus());
  EXPECT_EQ(CheckSequence(TERM(PerToken(in.log_prob() * in.Spread(in.Mean(in.log_prob()))))),
            absl::OkStatus());
  EXPECT_EQ(CheckToken(TERM(PerToken(in.log_prob().neg_()))), absl::OkStatus());
}

TEST(DeclarationTest, ATokenLossThatLooksAtOtherTokensIsRefused) {
  const auto refused = IsRefused("\"mine\"", "\"x\"", "only some of the tokens");
  // Its total is 0 on every split: only a comparison of elements can tell.
  EXPECT_THAT(CheckToken(TERM(PerToken(in.log_prob() - in.log_prob().mean()))), refused);
  EXPECT_THAT(CheckToken(TERM(PerToken(in.log_prob().cumsum(0)))),
              IsRefused("\"mine\"", "only some of the tokens"));
  EXPECT_THAT(CheckToken(TERM(PerToken(in.log_prob() / in.log_prob().size(0)))), refused);
  EXPECT_THAT(
      CheckToken(TERM(PerToken(in.log_prob()).WeightedBy(at::arange(in.position().size(0))))),
      refused);
}

TEST(DeclarationTest, TheRightValueWithAWrongGradientIsRefused) {
  EXPECT_THAT(CheckToken(TERM(
                  PerToken(in.log_prob() + (in.log_prob().sum() - in.log_prob().sum().detach())))),
              IsRefused("\"mine\" has another gradient"));
}

TEST(DeclarationTest, ASequenceLossThatBypassesPoolingIsRefused) {
  EXPECT_THAT(CheckSequence(TERM(PerSequence(in.log_prob().sum() / in.length()))),
              IsRefused("\"mine\"", "\"x\""));
  EXPECT_THAT(CheckSequence(TERM(PerSequence(in.Sum(in.log_prob()) + in.log_prob().max() * 0))),
              IsRefused("\"mine\" failed on 0 tokens"));
}

TEST(DeclarationTest, ASequenceLossThatCouplesExamplesIsRefused) {
  EXPECT_THAT(CheckSequence(TERM(PerSequence(in.Sum(in.log_prob()).softmax(0)))),
              IsRefused("\"mine\"", "may not couple examples"));
}

TEST(DeclarationTest, WeightsThatDependOnScoresAreRefused) {
  const auto refused = IsRefused("\"mine\" weights its term \"x\" by the scores");
  EXPECT_THAT(CheckToken(TERM(PerToken(in.log_prob()).WeightedBy(in.log_prob().exp()))), refused);
  EXPECT_THAT(CheckToken(TERM(PerToken(in.log_prob()).WeightedBy(in.log_prob() > -2))), refused);
  EXPECT_THAT(CheckToken(TERM(PerToken(in.log_prob()).WeightedBy(-in.position()))),
              IsRefused("negative"));
}

TEST(DeclarationTest, MisuseIsNamed) {
  EXPECT_THAT(CheckToken(TERM(PerToken(in.log_prob().mean()))), IsRefused("\"x\" the shape []"));
  EXPECT_THAT(CheckToken(TERM(PerExample(in.log_prob()))), IsRefused("must be PerToken"));
  EXPECT_THAT(CheckToken(TERM(PerToken(in.log_prob().log()))), IsRefused("not finite", "\"x\""));
  EXPECT_THAT(CheckToken(TERM(PerToken(in.log_prob().detach()))), IsRefused("cannot train"));
  EXPECT_THAT(CheckToken(TERM(PerToken(in.reference_log_prob()))), IsRefused("needs()"));
  EXPECT_THAT(CheckSequence(TERM(PerExample(in.Chosen(in.Sum(in.log_prob()))))),
              IsRefused("kPair"));
  EXPECT_THAT(Check<Token>([](const TokenScores&, Terms&) {}), IsRefused("minimises nothing"));
  EXPECT_THAT(Check<Token>([](const TokenScores&, Terms&) { throw std::runtime_error("oh no"); }),
              IsRefused("\"mine\" failed", "oh no"));
  for (const char* name : {"x", "loss", "perf/x", "a\"b", ""}) {
    EXPECT_THAT(Check<Token>([=](const TokenScores& in, Terms& out) {
                  out.Minimize("x", PerToken(in.log_prob()));
                  out.Report(name, PerToken(in.log_prob()));
                }),
                IsRefused("\"mine\"", Quoted(name)));
  }
}

TEST(DeclarationTest, ANonFiniteGradientOrReportIsNamed) {
  EXPECT_THAT(CheckToken(TERM(PerToken((0 * in.log_prob()).sqrt()))),
              IsRefused("non-finite gradient in its term \"x\""));
  EXPECT_THAT(Check<Token>([](const TokenScores& in, Terms& out) {
                out.Minimize("x", PerToken(in.log_prob()));
                out.Report("y", PerToken(in.log_prob().log()));
              }),
              IsRefused("not finite in its term \"y\""));
}

TEST(DeclarationTest, WhatWasNotAskedForIsNamed) {
  EXPECT_THAT(CheckToken(TERM(PerToken(in.scalar()))), IsRefused("`scalar_head`"));
  EXPECT_THAT(CheckToken(TERM(PerToken(in.old_log_prob()))), IsRefused("`old_policy`"));
  EXPECT_THAT(CheckToken(TERM(PerToken(in.from_logits()))), IsRefused("`logit_values`"));
  EXPECT_THAT(CheckToken(TERM(PerToken(in.advantage()))), IsRefused("kGroup"));
  EXPECT_THAT(CheckToken(TERM(PerToken(in.column("w")))), IsRefused("the column \"w\""));
}

// KTO's baseline is a mean over the batch.
class Baseline : public SequenceLoss {
 public:
  explicit Baseline(Options& options) : within_groups_(options.Bool("within_groups", false, "")) {}

  Needs needs() const override { return {.responses = Responses::kGroup, .reference = true}; }

  void Compute(const SequenceScores& in, Terms& out) const override {
    const at::Tensor reward = in.Sum(in.log_prob() - in.reference_log_prob());
    at::Tensor baseline = reward.mean();
    if (within_groups_ && reward.size(0) % 3 == 0)
      baseline = reward.view({-1, 3}).mean(1).repeat_interleave(3);
    out.Minimize("kto", PerSequence(1 - (reward - baseline.detach()).sigmoid()));
  }

 private:
  bool within_groups_;
};
KEEL_REGISTER_LOSS("test_baseline", Baseline);

TEST(DeclarationTest, ABaselineOverTheBatchOrAnUndeclaredComparisonIsRefused) {
  const TinyJob job(RaggedRollouts(5), "loss.name=test_baseline");
  EXPECT_THAT(job.TryRun(), IsRefused("\"test_baseline\"", "\"kto\"", "make it a BatchLoss"));
  EXPECT_THAT(job.TryRun("loss.within_groups=true"),
              IsRefused("\"kto\"", "through Chosen, Rejected or Groups"));
}

class Mapping : public TokenLoss {
 public:
  explicit Mapping(at::Tensor (*function)(const at::Tensor&)) : function_(function) {}

  Needs needs() const override { return {.logit_values = 1}; }
  std::vector<at::Tensor> FromLogits(const Logits& logits) const override {
    return {function_(logits.model)};
  }
  void Compute(const TokenScores& in, Terms& out) const override {
    out.Minimize("x", PerToken(in.from_logits()));
  }

 private:
  at::Tensor (*function_)(const at::Tensor&);
};

TEST(DeclarationTest, AFunctionOfTheLogitsIsCheckedToo) {
  const auto check = [](at::Tensor (*function)(const at::Tensor&)) {
    const std::vector<TokenId> ids = {3, 1, 4};
    return CheckDeclaration(LossSum({{"mine", std::make_shared<Mapping>(function)}}),
                            DatasetOf({{ids, {ids}}}), kTinyVocabulary);
  };
  EXPECT_EQ(check([](const at::Tensor& x) { return x.softmax(1).amax(1); }), absl::OkStatus());
  EXPECT_THAT(check([](const at::Tensor& x) { return x.softmax(0).amax(1); }),
              IsRefused("\"mine\"", "its own row alone"));
  EXPECT_THAT(check([](const at::Tensor& x) { return x.sum(0); }),
              IsRefused("the shape [37] in FromLogits"));
  EXPECT_THAT(check([](const at::Tensor& x) { return x.log().sum(1); }), IsRefused("not finite"));
}

// Misbehaves on a rank with no tokens. If `sly`, only on a micro-batch that the start-up check
// does not try: one of 7 examples.
class Moody : public SequenceLoss {
 public:
  explicit Moody(Options& options)
      : fault_(options.Choice("fault", {"returns", "reorders", "weights"}, "")),
        sly_(options.Bool("sly", false, "")) {}

  void Compute(const SequenceScores& in, Terms& out) const override {
    const at::Tensor log_prob = in.log_prob();
    const bool may = !sly_ || in.length().size(0) == 7;
    const bool idle = may && log_prob.size(0) == 0;
    if (idle && fault_ == "returns") return out.Minimize("x", PerSequence(0 * in.length()));
    const auto first = [&] { return in.Sum(log_prob); };
    const auto second = [&] { return in.Sum(log_prob.square()); };
    const bool swaps = idle && fault_ == "reorders";
    const at::Tensor a = swaps ? second() : first();
    const at::Tensor b = swaps ? first() : second();
    const at::Tensor weight = may && fault_ == "weights" ? b.detach() : in.length();
    out.Minimize("x", PerSequence(a + b).WeightedBy(weight));
  }

 private:
  std::string fault_;
  bool sly_;
};
KEEL_REGISTER_LOSS("test_moody", Moody);

TEST(DryRunTest, ALossThatDepartsOnAnEmptyRankIsNamed) {
  const TinyJob job(IdsRow(RandomIds(30, 1), {2}) + Repeated(IdsRow({1}, {2}), 6),
                    "loss.name=test_moody sp=2");
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"loss.fault=returns", "skipped its pooling call at contract_test.cc:"},
      {"loss.fault=reorders", "unlike its dry run"},
      {"loss.fault=weights", "by the scores"}};
  for (const auto& [fault, message] : faults) {
    EXPECT_THAT(job.TryRun(fault), IsRefused("\"test_moody\"", message));
    const absl::Status in_the_step = job.TryRun(fault + " loss.sly=true").status();
    EXPECT_FALSE(IsInputError(in_the_step));
    EXPECT_THAT(in_the_step.message(), AllOf(HasSubstr("\"test_moody\""), HasSubstr(message)));
  }
}

}  // namespace
}  // namespace keel
