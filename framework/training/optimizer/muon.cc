// Muon, as in torch.optim.Muon, for the weights of linear layers, with AdamW for all the rest.

#include <algorithm>
#include <cmath>
#include <optional>

#include <ATen/ATen.h>

#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/kernels/matmul.h"
#include "framework/core/registry/registry.h"
#include "framework/training/optimizer/float_option.h"
#include "framework/training/optimizer/multiply_add.h"
#include "framework/training/optimizer/partitioned_optimizer.h"
#include "framework/training/optimizer/skipping_optimizer.h"
#include "framework/training/optimizer/whole_matrices.h"

namespace keel {
namespace {

// The Newton-Schulz iteration, which moves the singular values of `matrix` to about 1.
at::Tensor Orthogonalised(const at::Tensor& matrix, int64_t steps, at::ScalarType type,
                          MultiplyAdd math) {
  const bool is_tall = matrix.size(0) > matrix.size(1);
  const at::Tensor norm = [&] {
    const OneThread in_one_order(!math.is_fused);
    return matrix.norm();
  }();
  at::Tensor x = ((is_tall ? matrix.t() : matrix) / norm.clamp_min(1e-7)).to(type);
  for (int64_t step = 0; step < steps; ++step) {
    const at::Tensor gram = Matmul(x, x.t());
    const at::Tensor polynomial = math.Add(Matmul(gram, gram).mul_(2.0315), gram, -4.7750);
    x = math.Add(Matmul(polynomial, x), x, 3.4445);
  }
  return is_tall ? x.t() : x;
}

class MatrixMuon : public SkippingOptimizer {
 public:
  explicit MatrixMuon(Options& options)
      : momentum_(options.Fraction("momentum", 0.95, "The decay rate of Muon's momentum")),
        nesterov_(options.Bool("nesterov", true, "Whether Muon uses Nesterov momentum")),
        steps_(options.Int("ns_steps", 5, {.min = 1, .max = 99},
                           "The number of Newton-Schulz iterations")),
        matches_adamw_(
            options.Choice("adjust_lr", {"match_rms_adamw", "original"},
                           "How a matrix's shape scales its learning rate. match_rms_adamw: by "
                           "0.2 sqrt(max(rows, columns)), so that AdamW's rates suit Muon. "
                           "original: by sqrt(max(1, rows / columns))") == "match_rms_adamw"),
        weight_decay_(NonNegativeFloat(options, "weight_decay", 0, "")) {}

  void GuardedStep(const std::vector<OwnedSlice>& slices, double rate,
                   const Guard& guard) override {
    GetState(slices);
    if (!slices.front().parameter->is_linear) return;  // This stage trains no matrix.
    if (matrices_.empty()) DealMatrices(slices);
    const auto& [skip, scale] = guard;
    const MultiplyAdd math = {.is_fused = !placement_.is_exact};
    for (size_t i = 0; i < slices.size(); ++i) {
      const at::Tensor& direction = slices[i].grad;
      if (scale.defined()) direction.mul_(scale);
      const at::Tensor mean =
          math.Lerp(at::empty_like(direction), means_[i], direction, 1 - momentum_);
      at::where_out(means_[i], skip, means_[i], mean);
      math.Lerp(direction, direction, mean, nesterov_ ? momentum_ : 1);
    }
    for (const WholeMatrices& some : matrices_) {
      some.TransformGrads([&](const at::Tensor& whole) {
        return Orthogonalised(whole, steps_, placement_.compute_type, math);
      });
    }
    for (const OwnedSlice& slice : slices) {
      math.Add(slice.grad.mul_(RateScale(*slice.parameter)), slice.value, weight_decay_);
      math.Add(slice.value, slice.grad.masked_fill_(skip, 0), -rate);
    }
  }

  State GetState(const std::vector<OwnedSlice>& slices) override {
    if (means_.empty()) means_ = ZerosLike(slices);
    return {{{"momentum", means_}}};
  }

  void SetPlacement(const OptimizerPlacement& placement) override { placement_ = placement; }
  int state_size() const override { return 1; }

 private:
  // Under ep, the experts' weights have other replicas than the rest.
  void DealMatrices(const std::vector<OwnedSlice>& slices) {
    for (const bool of_experts : {false, true}) {
      std::vector<OwnedSlice> some = slices;
      std::erase_if(some, [&](const OwnedSlice& each) {
        return each.parameter->expert.has_value() != of_experts;
      });
      if (some.empty()) continue;
      matrices_.emplace_back(
          std::move(some), OptimizerPlacement{placement_.tp, of_experts ? placement_.expert_replicas
                                                                        : placement_.replicas});
    }
  }

  double RateScale(const Parameter& matrix) const {
    const auto rows = static_cast<double>(matrix.shape[0]);
    const auto columns = static_cast<double>(matrix.shape[1]);
    return matches_adamw_ ? 0.2 * std::sqrt(std::max(rows, columns))
                          : std::sqrt(std::max(1.0, rows / columns));
  }

  double momentum_;
  bool nesterov_;
  int64_t steps_;
  bool matches_adamw_;
  double weight_decay_;

  OptimizerPlacement placement_;
  std::vector<WholeMatrices> matrices_;
  std::vector<at::Tensor> means_;
};

// Both parts read weight_decay, and AdamW's help for it is the one that is shown.
class Muon : public PartitionedOptimizer {
 public:
  explicit Muon(Options& options)
      : PartitionedOptimizer({{std::make_shared<MatrixMuon>(options), &Parameter::is_linear},
                              {Registry<Optimizer>::Make("adamw", options).value(),
                               [](const Parameter& /*parameter*/) { return true; }}}) {}
};
KEEL_REGISTER(Optimizer, "muon", Muon,
              "Orthogonalised momentum for the weights of linear layers, and AdamW for the rest");

}  // namespace
}  // namespace keel
