#include "models/decoder/mixture.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/grouped_linear.h"
#include "framework/training/architecture/routing.h"
#include "parallel/experts/dispatch.h"

namespace keel {
namespace {

// Under tp, every rank routes all tokens alike, and holds a shard of each of its experts. The
// ranks' outputs are partial, as those of a dense MLP are, and so are their gradients of the
// router.
class Mixture : public FeedForward {
 public:
  Mixture(const DecoderSpec& spec, int64_t layer, const LayerBuilder& add)
      : spec_(spec), layer_(layer), tp_(add.tp) {
    const ModelShape& shape = spec.shape;
    const std::string& module = spec.experts.module;
    router_ = &add.model.AddParameter({.name = absl::StrCat(add.prefix, module, ".gate.weight"),
                                       .shape = {shape.experts, shape.width},
                                       .initializer = {.deviation = add.deviation}});
    for (int64_t i = 0; i < shape.experts; ++i) {
      const MlpWeights& expert = experts_.emplace_back(
          MlpWeights::Add(add, absl::StrCat(module, ".experts.", i), spec.experts.names,
                          shape.width, shape.expert_width, /*bias=*/false));
      for (const Projection& each : expert.gate_and_up) each.weight->expert = {i, shape.experts};
      expert.down.weight->expert = {i, shape.experts};
    }
  }

  at::Tensor Forward(const Activation& x, const BlockInputs& inputs) const override {
    const at::Tensor tokens = tp_.Gather(x.value, inputs.ids.size(0));
    const auto [choices, weights] = Route(tokens, inputs);
    const Dispatch dispatch(choices, spec_.shape.experts, inputs.ep);

    std::vector<RowGroup> ups;
    std::vector<RowGroup> downs;
    int64_t expert = ExpertsOfRank(spec_.shape.experts, inputs.ep.rank(), inputs.ep).begin;
    for (const Range rows : dispatch.rows_of_experts()) {
      ups.push_back({rows, experts_[expert].gate_and_up});
      downs.push_back({rows, {experts_[expert++].down}});
    }
    const int64_t hidden_width = experts_.front().down.weight->local_shape()[1];
    const at::Tensor gate_and_up =
        GroupedLinear({dispatch.Send(tokens)}, std::move(ups), 2 * hidden_width);
    const at::Tensor outputs = GroupedLinear(Gated(gate_and_up, spec_.activation, inputs),
                                             std::move(downs), spec_.shape.width);
    return tp_.SumAndSplit(dispatch.Combine(outputs, weights));
  }

 private:
  // Returns each token's experts and their weights, both [tokens, active experts]. Of experts with
  // equal logits, the first is chosen.
  std::pair<at::Tensor, at::Tensor> Route(const at::Tensor& tokens,
                                          const BlockInputs& inputs) const {
    const at::Tensor logits = Widened(Linear({tokens}, {{.weight = router_}}));
    const at::Tensor choices = logits.detach()
                                   .argsort(/*stable=*/true, 1, /*descending=*/true)
                                   .narrow(1, 0, spec_.shape.active_experts)
                                   .contiguous();
    at::Tensor probabilities = logits.softmax(1);
    if (inputs.routers) probabilities = inputs.routers->Observe(layer_, probabilities, choices);
    const at::Tensor weights = probabilities.gather(1, choices);
    return {choices, spec_.experts.normalises_weights ? weights / weights.sum(1, /*keepdim=*/true)
                                                      : weights};
  }

  const DecoderSpec& spec_;
  int64_t layer_;
  TensorParallel tp_;
  Parameter* router_ = nullptr;
  std::vector<MlpWeights> experts_;
};

}  // namespace

std::unique_ptr<FeedForward> AddMixture(const DecoderSpec& spec, int64_t layer,
                                        const LayerBuilder& add) {
  return std::make_unique<Mixture>(spec, layer, add);
}

}  // namespace keel
