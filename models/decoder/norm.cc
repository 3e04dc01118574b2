#include "models/decoder/norm.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/layers.h"

namespace keel {
namespace {

at::Tensor AllReduced(const at::Tensor& x, const Group& group) {
  at::Tensor sum = x.clone(at::MemoryFormat::Contiguous);
  group.AllReduce(sum).Wait();
  return sum;
}

at::Tensor SumOverGroup(const at::Tensor& x, const Group& group) {
  return WithBackward(AllReduced(x.detach(), group), {x}, [group](const at::Tensor& grad) {
    return std::vector{AllReduced(grad, group)};
  });
}

}  // namespace

DecoderNorm::DecoderNorm(const DecoderSpec& spec, const LayerBuilder& add, std::string_view name,
                         int64_t width)
    : spec_(spec) {
  if (name.empty()) return;
  weight_ = &add.Norm(name, width);
  if (spec.norms_add_one) weight_->initializer.mean = 0;
}

at::Tensor DecoderNorm::Apply(const at::Tensor& x) const {
  if (weight_ == nullptr) return x;
  return (spec_.norms_add_one ? RmsNormPlusOne : RmsNorm)(x, *weight_, spec_.norm_eps);
}

std::pair<at::Tensor, Activation> DecoderNorm::AddAndApply(const at::Tensor& hidden,
                                                           const at::Tensor& update,
                                                           const BlockInputs& inputs) const {
  NormedResidual sum;
  if (weight_ != nullptr && !spec_.norms_add_one) {
    sum = AddAndRmsNorm(hidden, update, *weight_, spec_.norm_eps);
  } else {
    sum.residual = update.defined() ? hidden + update : hidden;
    sum.normed = Apply(sum.residual);
  }
  if (inputs.recompute != Recompute::kSelective) return {sum.residual, {sum.normed}};
  return {sum.residual, {sum.normed, [this, kept = sum.residual.detach()] { return Apply(kept); }}};
}

at::Tensor DecoderNorm::ApplyAcrossHeads(const at::Tensor& x, Range heads, Range counted,
                                         const Group& tp) const {
  if (tp.size() == 1) return Apply(x.flatten(1)).view(x.sizes());
  if (weight_->ordered_over != nullptr) {
    // In exact mode all heads are gathered, and the last rank's norm of them is the one that
    // counts.
    const int64_t later_heads = weight_->shape[0] / x.size(2) - heads.end;
    const at::Tensor all =
        SumOverGroup(at::constant_pad_nd(x, {0, 0, heads.begin, later_heads}), tp);
    const at::Tensor normed = Apply(all.flatten(1)).view(all.sizes());
    return SumOverGroup(normed * (tp.rank() + 1 == tp.size()), tp)
        .narrow(1, heads.begin, heads.size());
  }
  const at::Tensor wide = Widened(x);
  const at::Tensor own =
      wide.narrow(1, counted.begin - heads.begin, counted.size()).square().sum({1, 2}, true);
  const at::Tensor squares = SumOverGroup(own, tp);
  const at::Tensor weight =
      Widened(Use(*weight_)).view({-1, x.size(2)}).narrow(0, heads.begin, heads.size());
  const at::Tensor unit = wide * (squares / weight_->shape[0] + spec_.norm_eps).rsqrt();
  return (unit * (spec_.norms_add_one ? weight + 1 : weight)).to(x.scalar_type());
}

}  // namespace keel
