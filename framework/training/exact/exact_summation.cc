#include "framework/training/exact/exact_summation.h"

#include <utility>

#include "framework/training/engine/model_runner.h"
#include "framework/training/engine/parameter_copies.h"
#include "framework/training/exact/exact_attention.h"
#include "framework/training/exact/exact_norm.h"
#include "framework/training/exact/fixed_point_store.h"
#include "framework/training/exact/ordered_group.h"
#include "framework/training/exact/weights_digest.h"

namespace keel {
namespace {

FixedPointStore& StoreOf(const ModelRunner& runner) {
  return dynamic_cast<FixedPointStore&>(runner.store());
}

class ExactSummation : public Summation {
 public:
  explicit ExactSummation(Exactness exactness) : exactness_(exactness) {}

  Exactness exactness() const override { return exactness_; }

  // Two addends have only one order, and in full mode no collective has more than one that is not
  // 0. In basic mode, the metrics of the ranks that share a sequence meet in the world's
  // all-reduce.
  ParallelState Adapt(ParallelState state) const override {
    if (is_full()) return state;
    if (state.tp.size() > 2) state.tp = SummingInRankOrder(state.tp);
    if (state.sequence.size() > 2) {
      state.sequence = SummingInRankOrder(state.sequence);
      state.world = SummingInRankOrder(state.world);
    }
    return state;
  }

  std::unique_ptr<ParameterStore> Adapt(std::unique_ptr<ParameterStore> store,
                                        const StoreRequest& request,
                                        const ParallelState& state) const override {
    if (is_full()) {
      for (const Bundle* bundle : request.bundles) {
        for (Parameter* each : *bundle) each->ordered_over = &state.tp;
      }
    }
    if (request.frozen) return store;
    return std::make_unique<FixedPointStore>(std::move(store), request, state,
                                             /*kernels_add_pieces=*/is_full());
  }

  AttentionPtr UnsplitAttention(const std::vector<Segment>& segments) const override {
    return is_full() ? ExactAttention(segments) : LocalAttention(segments);
  }

  AttentionPtr Adapt(AttentionPtr split) const override {
    return is_full() ? WithKeysForEachQueryHead(std::move(split)) : split;
  }

  void SumGradients(const ModelRunner& runner) const override {
    FixedPointStore& store = StoreOf(runner);
    store.FinishGradients();
    SumGradientsOfCopies(runner, store.sums());
    store.ReadSums();
  }

  at::Tensor NormOfGradients(const ModelRunner& runner) const override {
    return ExactGradientNorm(runner, StoreOf(runner).largest());
  }

  void Report(const ModelRunner& runner, Metrics& metrics) const override {
    metrics.Set(kWeightsDigestKey, static_cast<double>(DigestOfWeights(runner)));
  }

 private:
  bool is_full() const { return exactness_ == Exactness::kFull; }

  Exactness exactness_;
};

class OneMemoryLayout : public GradientSync {
 public:
  explicit OneMemoryLayout(std::shared_ptr<const GradientSync> zero) : zero_(std::move(zero)) {}

  bool Supports(const Layout& /*layout*/) const override { return true; }

  // ZeRO over a group of one rank shards nothing.
  std::unique_ptr<ParameterStore> MakeStore(const StoreRequest& request) const override {
    if (request.zero > 0) return zero_->MakeStore(request);
    StoreRequest alone = request;
    alone.replicas = {};
    alone.zero = 1;
    return zero_->MakeStore(alone);
  }

 private:
  std::shared_ptr<const GradientSync> zero_;
};

}  // namespace

std::shared_ptr<const Summation> MakeSummation(Exactness exactness) {
  if (exactness == Exactness::kOff) return std::make_shared<Summation>();
  return std::make_shared<ExactSummation>(exactness);
}

std::shared_ptr<const GradientSync> WithOneMemoryLayout(std::shared_ptr<const GradientSync> zero) {
  return std::make_shared<OneMemoryLayout>(std::move(zero));
}

}  // namespace keel
