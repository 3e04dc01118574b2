#include "framework/training/experts/balance.h"

#include <set>

#include <ATen/ATen.h>

#include "framework/compute/device/upload.h"
#include "framework/compute/kernels/autograd.h"

namespace keel {

namespace {

// In exact mode the tally is summed as integers of this unit, which holds two billion tokens.
constexpr double kTallyUnit = 0x1p-32;

}  // namespace

// All tp ranks route the same tokens, and their gradients are summed, so only the last has one.
class ExpertBalance::Observer : public RouterObserver {
 public:
  Observer(ExpertBalance& balance, const at::Tensor& copies)
      : balance_(balance), copies_(copies.to(at::kDouble).unsqueeze(1)) {}

  at::Tensor Observe(int64_t layer, const at::Tensor& probabilities,
                     const at::Tensor& choices) override {
    if (balance_.is_tallying_ && tallied_layers_.insert(layer).second) {
      const at::Tensor wide = probabilities.detach().to(at::kDouble);
      const at::Tensor is_chosen = at::zeros_like(wide).scatter_(1, choices, 1);
      at::Tensor pieces = at::stack({is_chosen, wide}).mul_(copies_);
      if (balance_.is_exact_) pieces = pieces.div_(kTallyUnit).round_().to(at::kLong);
      balance_.tally_.select(1, layer).add_(pieces.sum(1));
    }
    if (!balance_.with_gradient_) return probabilities;
    return WithBackward(
        probabilities.detach(), {probabilities},
        [&balance = balance_, copies = copies_, layer](const at::Tensor& grad) {
          return std::vector{grad + (copies * balance.slopes_[layer]).to(grad.dtype())};
        });
  }

 private:
  ExpertBalance& balance_;
  at::Tensor copies_;
  std::set<int64_t> tallied_layers_;  // A recomputed layer must not count twice.
};

ExpertBalance::ExpertBalance(const BalanceSettings& settings, const ModelShape& shape,
                             const ParallelState& state, c10::Device device, bool is_exact)
    : settings_(settings),
      shape_(shape),
      state_(state),
      options_(at::device(device).dtype(at::kDouble)),
      is_exact_(is_exact) {}

void ExpertBalance::Begin(bool with_gradient, bool reports) {
  if (shape_.expert_layers == 0) return;
  with_gradient_ = with_gradient && settings_.coefficient > 0;
  is_tallying_ = with_gradient_ || reports;
  tally_ = at::zeros({2, shape_.layers, shape_.experts},
                     is_exact_ ? options_.dtype(at::kLong) : options_);
  slopes_.reset();
  if (with_gradient_ && previous_counts_.defined())
    slopes_ = SlopesFor(previous_counts_) * settings_.coefficient;
}

std::shared_ptr<RouterObserver> ExpertBalance::ObserverOf(const at::Tensor& copies) {
  if ((!is_tallying_ && !with_gradient_) || state_.tp.rank() + 1 < state_.tp.size()) return nullptr;
  return std::make_shared<Observer>(*this, Upload(copies, options_.device()));
}

void ExpertBalance::FinishTally() {
  if (!std::exchange(is_tallying_, false)) return;
  state_.world.AllReduce(tally_).Wait();
  if (is_exact_) tally_ = tally_.to(at::kDouble).mul_(kTallyUnit);
  if (awaits_counts()) slopes_ = SlopesFor(tally_[0]) * settings_.coefficient;
  if (with_gradient_ && settings_.uses_previous_counts) previous_counts_ = tally_[0];
}

// As in transformers, a token counts toward each of its experts, so an even load gives a loss that
// equals the number of active experts.
at::Tensor ExpertBalance::SlopesFor(const at::Tensor& counts) const {
  const at::Tensor routed = counts.sum() / shape_.active_experts;  // Tokens times layers.
  const at::Tensor pooled =
      settings_.is_per_layer ? counts * shape_.expert_layers : counts.sum(0).expand_as(counts);
  return pooled * shape_.experts / routed.square();
}

void ExpertBalance::Report(Metrics& metrics) const {
  if (shape_.expert_layers == 0) return;
  const at::Tensor tally = tally_.cpu();
  const auto loss = (SlopesFor(tally[0]) * tally[1]).sum().item<double>();
  const at::Tensor counts = tally[0].index_select(0, tally[0].sum(1).nonzero().flatten());
  const at::Tensor loads = counts / counts.mean();
  const std::array values = {loss, loads.max().item<double>(), loads.min().item<double>(),
                             (counts == 0).sum().item<double>()};
  for (size_t i = 0; i < values.size(); ++i) metrics.Set(kMetricKeys[i], values[i]);
  if (settings_.coefficient > 0)
    metrics.Set("loss", metrics.At("loss") + settings_.coefficient * loss);
}

std::vector<double> ExpertBalance::previous_counts() const {
  if (!previous_counts_.defined()) return {};
  const at::Tensor host = previous_counts_.cpu();
  return {host.const_data_ptr<double>(), host.const_data_ptr<double>() + host.numel()};
}

void ExpertBalance::RestorePreviousCounts(const std::vector<double>& counts) {
  if (!settings_.uses_previous_counts || counts.empty() ||
      std::ssize(counts) != shape_.layers * shape_.experts)
    return;
  previous_counts_ = Upload(at::tensor(counts, at::kDouble), options_.device())
                         .view({shape_.layers, shape_.experts});
}

}  // namespace keel
