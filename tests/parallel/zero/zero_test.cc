#include <latch>
#include <set>

#include "tests/support/jobs.h"
#include "tests/support/ranks.h"

namespace keel {
namespace {

TEST(ZeroTest, DpoUnderUlyssesHasOneGradientNormInEveryStage) {
  const TinyJob job(RaggedRows(5, 1), "loss.name=dpo");
  ExpectAsOnOneRank(job, {"sp=2 zero=1", "sp=2 zero=2", "sp=2 zero=3", "sp=3 zero=3 budget=1"});
}

TEST(ZeroTest, RanksWithLessWorkOrNoneStayInStep) {
  const std::string rows =
      IdsPair({1}, RandomIds(20, 1), {2}) + Repeated(IdsPair({3}, {4, 5}, {6}), 4);
  ExpectAsOnOneRank(TinyJob(rows, "loss.name=dpo").WithEvaluation(),
                    {"dp=2 zero=2 budget=1", "dp=2 zero=3 budget=1"});
  ExpectAsOnOneRank(TinyJob(IdsRow({1}, {2})).WithEvaluation(),
                    {"dp=3 zero=1", "dp=3 sp=2 zero=3"});
}

TEST(ZeroTest, EachStageKeepsOnlyWhatItShould) {
  const TinyJob job(RaggedRows(5, 1), "dp=2 sp=2 model.tie_word_embeddings=true");
  for (const int zero : {1, 2, 3}) {
    job.OnEngines(absl::StrCat("zero=", zero), [&](Engine& engine, const Batch& batch) {
      engine.Train(engine.Plan(batch), {.rate = 0.01});
      int64_t all = 0;
      for (const Parameter& parameter : engine.model().model().parameters()) {
        all += parameter.local_size();
        EXPECT_EQ(parameter.grad.defined(), zero < 2) << parameter.name;
        EXPECT_EQ(parameter.value.defined(), zero < 3) << parameter.name;
      }
      int64_t owned = 0;
      for (const OwnedSlice& slice : engine.model().store().slices()) owned += slice.value.numel();
      EXPECT_EQ(owned, all / 4);
    });
  }
}

// The real store, with checks on how the engine uses it and on what it frees.
class WatchedStore : public ParameterStore {
 public:
  WatchedStore(std::unique_ptr<ParameterStore> inner, const StoreRequest& request)
      : inner_(std::move(inner)), bundles_(request.bundles) {}

  void Prefetch(const Bundle& bundle) override {
    gathered_.insert(&bundle);
    EXPECT_LE(gathered_.size(), 2);
    inner_->Prefetch(bundle);
  }
  void Acquire(const Bundle& bundle) override {
    // Only the embedding and the final norm, with which the passes start, come unannounced.
    const bool starts = &bundle == bundles_.front() || &bundle == bundles_.end()[-2];
    EXPECT_TRUE(!gathered_.insert(&bundle).second || starts) << bundle.front()->name;
    inner_->Acquire(bundle);
  }
  void Release(const Bundle& bundle) override {
    if (gathered_.erase(&bundle) == 0) return;
    const auto memory = bundle.front()->value.storage().getWeakStorageImpl();
    inner_->Release(bundle);
    EXPECT_TRUE(memory.expired()) << bundle.front()->name;
  }
  void BeginGradients() override { inner_->BeginGradients(); }
  void OpenGradients(const Bundle& bundle) override { inner_->OpenGradients(bundle); }
  void CloseGradients(const Bundle& bundle, bool last) override {
    inner_->CloseGradients(bundle, last);
  }
  void FinishGradients() override { inner_->FinishGradients(); }
  const std::vector<OwnedSlice>& slices() const override { return inner_->slices(); }
  void Publish() override { inner_->Publish(); }
  Group slice_owners() const override { return inner_->slice_owners(); }

 private:
  std::unique_ptr<ParameterStore> inner_;
  std::vector<const Bundle*> bundles_;
  std::set<const Bundle*> gathered_;
};

class Watched : public GradientSync {
 public:
  explicit Watched(Options& options) : zero_(Must(Registry<GradientSync>::Make("zero", options))) {}

  bool Supports(const Layout& layout) const override { return layout.zero == 3; }
  std::unique_ptr<ParameterStore> MakeStore(const StoreRequest& request) const override {
    return std::make_unique<WatchedStore>(zero_->MakeStore(request), request);
  }

 private:
  std::unique_ptr<GradientSync> zero_;
};
KEEL_REGISTER(GradientSync, "test_watched", Watched, "");

TEST(ZeroTest, StageThreeGathersALayerAheadAndFreesItAfterForTheReferenceToo) {
  ExpectAsOnOneRank(TinyJob(RaggedRows(5, 1), "loss.name=dpo model.num_hidden_layers=4"),
                    {"sp=2 zero=3 gradient_sync=test_watched"});
}

// The second rank does not start until the first has come back from both calls.
TEST(ZeroTest, GatheringAndSummingDoNotWaitForOtherRanks) {
  std::latch first_rank_went_on(1);
  OnRanks(Along(&Axes::dp, 2), [&](const ParallelState& state) {
    Parameter earlier = {.shape = {4}};
    Parameter later = {.shape = {4}};
    const Bundle next = {&earlier};
    const Bundle current = {&later};
    Config none;
    const auto store = Must(Registry<GradientSync>::Make("zero", none.Section("")))
                           ->MakeStore({{&next, &current}, state.replicas, at::kDouble, false, 3});
    store->BeginGradients();
    if (state.place.dp == 1) first_rank_went_on.wait();
    store->Prefetch(next);
    store->OpenGradients(current);
    later.grad.add_(1);
    store->CloseGradients(current, /*last=*/true);
    if (state.place.dp == 0) first_rank_went_on.count_down();

    store->Acquire(next);
    store->FinishGradients();
    EXPECT_TRUE(store->slices()[1].grad.equal(at::full({2}, 2.0, at::kDouble)));
  });
}

TEST(ZeroTest, ATiedTableOnTwoStagesGetsBothGradientsAndCountsOnce) {
  ExpectAsOnOneRank(TinyJob(RaggedRows(6, 1), "model.tie_word_embeddings=true"),
                    {"dp=2 pp=2 zero=1 budget=12", "dp=3 pp=2 tp=2 zero=3"});
}

}  // namespace
}  // namespace keel
