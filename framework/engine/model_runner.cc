#include "framework/engine/model_runner.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

namespace keel {

ModelRunner::ModelRunner(const Architecture& architecture, const ParallelState& state,
                         const GradientSync& sync, at::ScalarType type, bool frozen)
    : tp_(state.tp), model_(architecture.Build(state.tp)) {
  StoreRequest request = {.replicas = state.replicas, .compute = type, .frozen = frozen};
  for (const Bundle& bundle : model_.bundles()) request.bundles.push_back(&bundle);
  store_ = sync.MakeStore(request);
}

absl::Status ModelRunner::Load(const WeightSource& source) {
  for (const OwnedSlice& slice : store_->slices()) {
    const at::Tensor part = source(*slice.parameter).flatten();
    slice.value.copy_(part.narrow(0, slice.elements.begin, slice.elements.size()));
    if (!slice.value.sum().isfinite().item<bool>()) {
      return InputError("the weights are damaged: ", slice.parameter->name,
                        " has values that are not finite");
    }
  }
  store_->Publish();
  return absl::OkStatus();
}

at::Tensor ModelRunner::Forward(const BlockInputs& inputs, Tape* tape) {
  const at::AutoGradMode track_gradients(tape != nullptr);
  const std::vector<Bundle>& bundles = model_.bundles();
  at::Tensor hidden;
  for (size_t i = 0; i < model_.blocks().size(); ++i) {
    store_->Acquire(bundles[i]);
    if (i + 1 < bundles.size()) store_->Prefetch(bundles[i + 1]);
    if (tape != nullptr && hidden.defined()) hidden.requires_grad_();
    const at::Tensor output = model_.blocks()[i]->Forward(hidden, inputs);
    if (tape != nullptr) tape->push_back({hidden, output});
    store_->Release(bundles[i]);
    hidden = output.detach();
  }
  return hidden;
}

void ModelRunner::Backward(Tape tape, at::Tensor grad, bool last) {
  const std::vector<Bundle>& bundles = model_.bundles();
  for (; !tape.empty(); tape.pop_back()) {
    const size_t i = tape.size() - 1;
    store_->Acquire(bundles[i]);
    if (i > 0) store_->Prefetch(bundles[i - 1]);
    store_->OpenGradients(bundles[i]);
    tape[i].output.backward(grad);
    store_->CloseGradients(bundles[i], last);
    store_->Release(bundles[i]);
    grad = tape[i].input.defined() ? tape[i].input.grad() : at::Tensor();
  }
}

FusedHead ModelRunner::OpenHead(bool with_gradient) {
  store_->Acquire(head_bundle());
  if (with_gradient) store_->OpenGradients(head_bundle());
  Parameter& weight = model_.head();
  return {weight, weight.shard.dim ? weight.shard.range : Range{0, weight.shape[0]}, tp_};
}

void ModelRunner::CloseHead(bool with_gradient, bool last) {
  // A tied head's gradient is not whole until the embedding has added to it.
  if (with_gradient) store_->CloseGradients(head_bundle(), last && !model_.tied());
  store_->Release(head_bundle());
}

}  // namespace keel
