#include "framework/training/engine/model_runner.h"

#include <algorithm>

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "framework/training/architecture/trained_share.h"
#include "framework/training/engine/chunks.h"
#include "framework/training/engine/expert_store.h"

namespace keel {
namespace {

// Returns each chunk's range of blocks. The embedding joins the first chunk, and the final norm
// joins the last.
std::vector<Range> BlocksOfChunks(const std::vector<int64_t>& layers_of_chunks) {
  std::vector<Range> blocks;
  int64_t end = 1;
  for (const int64_t layers : layers_of_chunks) {
    blocks.push_back({end, end + layers});
    end += layers;
  }
  --blocks.front().begin;
  ++blocks.back().end;
  return blocks;
}

absl::Status LoadStore(ParameterStore& store, const WeightSource& source) {
  for (const OwnedSlice& slice : store.slices()) {
    if (slice.elements.empty()) continue;
    const at::Tensor part = source(*slice.parameter).flatten();
    slice.value.copy_(part.narrow(0, slice.elements.begin, slice.elements.size()));
    if (!slice.value.sum().isfinite().item<bool>()) {
      return InputError("the weights are damaged: ", slice.parameter->name,
                        " has values that are not finite");
    }
  }
  store.Publish();
  return absl::OkStatus();
}

}  // namespace

ModelRunner::ModelRunner(std::shared_ptr<const Architecture> architecture,
                         const ParallelState& state, const EngineSettings& settings, bool frozen,
                         const ModelRunner* lender)
    : architecture_(std::move(architecture)),
      state_(state),
      model_(architecture_->Build({state.tp, settings.tensor_exchange})),
      chunks_(BlocksOfChunks(LayersOfChunks(shape(), settings, state.pp.size()))),
      first_trained_block_(FirstTrainedBlock(model_)) {
  StoreRequest request = {.replicas = state.replicas,
                          .compute = settings.compute(),
                          .frozen = frozen,
                          .zero = state.layout.zero,
                          .bucket_bytes = settings.bucket_bytes};
  for (int chunk = state.pp.rank(); chunk < chunks(); chunk += state.pp.size()) {
    for (int64_t i = chunks_[chunk].begin; i < chunks_[chunk].end; ++i) {
      request.bundles.push_back(&bundle(i));
    }
  }
  for (const Bundle* head : head_bundles()) {
    if (state.is_last_stage() && head != request.bundles.front()) request.bundles.push_back(head);
  }
  const auto make_store = [&](const StoreRequest& part,
                              bool of_experts) -> std::unique_ptr<ParameterStore> {
    const SplitStore* lending = lender != nullptr ? lender->split_stores_[of_experts] : nullptr;
    if (frozen ? lending == nullptr : std::ranges::none_of(model_.parameters(), &Parameter::frozen))
      return settings.gradient_sync->MakeStore(part);
    auto split = std::make_unique<SplitStore>(*settings.gradient_sync, part, lending);
    split_stores_[of_experts] = split.get();
    return split;
  };
  if (state.ep.size() == 1) {
    store_ = make_store(request, /*of_experts=*/false);
    expert_slice_owners_ = store_->slice_owners();
  } else {
    auto divided = std::make_unique<ExpertParallelStore>(request, state, make_store);
    expert_slice_owners_ = divided->expert_slice_owners();
    store_ = std::move(divided);
  }
  store_ = settings.summation->Adapt(std::move(store_), request, state_);
  stage_bundles_ = request.bundles;
}

void ModelRunner::HoldWeights() {
  for (const Bundle* each : stage_bundles_) store_->Acquire(*each);
  holds_weights_ = true;
}

void ModelRunner::ReleaseWeights() {
  holds_weights_ = false;
  for (const Bundle* each : stage_bundles_) store_->Release(*each);
}

absl::Status ModelRunner::Load(const WeightSource& source) {
  for (const SplitStore* split : split_stores_) {
    if (split != nullptr && split->own_frozen_store() != nullptr)
      KEEL_RETURN_IF_ERROR(LoadStore(*split->own_frozen_store(), source));
  }
  return LoadStore(*store_, source);
}

at::Tensor ModelRunner::Forward(int chunk, const BlockInputs& inputs, at::Tensor hidden,
                                Tape* tape) {
  if (tape != nullptr) tape->inputs = inputs;
  if (tape != nullptr && hidden.defined()) tape->input_shape = hidden.sizes().vec();
  const Range blocks = chunks_[chunk];
  for (int64_t i = blocks.begin; i < blocks.end; ++i) {
    if (!holds_weights_) {
      store_->Acquire(bundle(i));
      if (i + 1 < blocks.end) store_->Prefetch(bundle(i + 1));
      if (i + 1 == chunks_.back().end) store_->Prefetch(*head_bundles().front());
    }
    const bool is_taped = tape != nullptr && i >= first_trained_block_;
    const bool keeps_graph = is_taped && inputs.recompute != Recompute::kFull;
    const at::AutoGradMode track_gradients(keeps_graph);
    if (hidden.defined())
      hidden = hidden.detach().requires_grad_(is_taped && i > first_trained_block_);
    const at::Tensor output = model_.blocks()[i]->Forward(hidden, inputs);
    if (is_taped) tape->blocks.push_back({hidden, keeps_graph ? output : at::Tensor()});
    Release(bundle(i));
    hidden = output;
  }
  return hidden.detach();
}

at::Tensor ModelRunner::Backward(int chunk, Tape tape, at::Tensor grad, bool last) {
  const at::AutoGradMode track_gradients(true);
  const at::TensorOptions options = grad.options();
  const Range blocks = {chunks_[chunk].end - std::ssize(tape.blocks), chunks_[chunk].end};
  for (int64_t i = blocks.end - 1; i >= blocks.begin; --i) {
    const auto needs_values = [&](int64_t block) {
      return !tape.blocks[block - blocks.begin].output.defined() ||
             model_.blocks()[block]->backward_reads_values();
    };
    if (needs_values(i)) store_->Acquire(bundle(i));
    if (i > blocks.begin && needs_values(i - 1)) store_->Prefetch(bundle(i - 1));
    auto [input, output] = std::move(tape.blocks.back());
    tape.blocks.pop_back();
    if (!output.defined()) output = model_.blocks()[i]->Forward(input, tape.inputs);

    store_->OpenGradients(bundle(i));
    output.backward(grad);
    store_->Release(bundle(i));
    store_->CloseGradients(bundle(i), last);
    grad = input.defined() ? input.grad() : at::Tensor();
  }
  if (tape.input_shape.empty()) return {};
  // If no earlier chunk is trained, the pipeline still expects a gradient, which it will not use.
  return chunks_[chunk].begin > first_trained_block_ ? grad : at::zeros(tape.input_shape, options);
}

std::vector<const Bundle*> ModelRunner::head_bundles() const {
  std::vector<const Bundle*> heads = {model_.head(), model_.scalar_head()};
  std::erase(heads, nullptr);
  return heads;
}

OutputHeads ModelRunner::OpenHeads(bool with_gradient, double temperature) {
  for (const Bundle* head : head_bundles()) {
    if (!holds_weights_) store_->Acquire(*head);
    if (with_gradient) store_->OpenGradients(*head);
  }
  OutputHeads heads = {.tp = state_.tp};
  if (model_.scalar_head() != nullptr) heads.scalar = model_.scalar_head()->front();
  if (model_.head() != nullptr) {
    Parameter& weight = *model_.head()->front();
    heads.logits.emplace(weight, weight.shard.dim ? weight.shard.range : Range{0, weight.shape[0]},
                         state_.tp,
                         LogitRule{shape().logit_divisor, shape().logit_cap, temperature});
  }
  return heads;
}

void ModelRunner::CloseHeads(bool with_gradient, bool last) {
  for (const Bundle* head : head_bundles()) {
    Release(*head);
    // If the embedding is on this stage too, it has yet to add to a tied head's gradient.
    const bool more_to_come = head == &bundle(0) && state_.pp.size() == 1;
    if (with_gradient) store_->CloseGradients(*head, last && !more_to_come);
  }
}

}  // namespace keel
