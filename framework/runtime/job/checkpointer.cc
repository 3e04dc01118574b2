#include "framework/runtime/job/checkpointer.h"

#include <chrono>
#include <utility>

#include "framework/runtime/checkpoint/checkpoint.h"
#include "framework/runtime/checkpoint/regions.h"
#include "framework/runtime/job/guarded.h"
#include "framework/runtime/job/save_model.h"
#include "framework/training/engine/parameter_copies.h"

namespace keel {

Snapshot Checkpointer::Take(const TrainingLoop& loop) const {
  const ModelRunner& runner = engine_.model();
  Snapshot snapshot = {.manifest = {.step = loop.done(),
                                    .skipped_in_a_row = loop.skipped_in_a_row(),
                                    .examples_drawn = loop.examples_drawn(),
                                    .origin = job_.origin,
                                    .identity = identity_,
                                    .best = loop.best().best(),
                                    .expert_counts = engine_.balance().previous_counts(),
                                    .base = job_.base,
                                    .parameters = ParameterShapes(runner.model())}};
  if (job_.settings.checkpoint.keeps_best) snapshot.spared_step = loop.best().best_step();
  if (writers_.rank() == 0) snapshot.model_files = ModelFiles(job_);
  const Optimizer::State state = engine_.OptimizerState();
  for (const auto& [name, tensors] : state.per_weight)
    snapshot.manifest.optimizer_state.push_back(name);
  for (const auto& [name, counter] : state.counters)
    snapshot.manifest.optimizer_counters[name] = counter.item<double>();

  const std::vector<OwnedSlice>& slices = runner.store().slices();
  for (size_t i = 0; i < slices.size(); ++i) {
    const Parameter& parameter = *slices[i].parameter;
    const Range share = ShareOf(runner, slices[i]);
    if (share.empty()) continue;
    snapshot.regions[parameter.name] = RegionOf(parameter, share);
    const auto add = [&](std::string_view prefix, const at::Tensor& flat) {
      snapshot.tensors[absl::StrCat(prefix, parameter.name)] =
          flat.narrow(0, share.begin - slices[i].elements.begin, share.size());
    };
    add(kWeightsPrefix, slices[i].value);
    for (const auto& [name, tensors] : state.per_weight) {
      if (tensors.at(i).defined()) add(OptimizerPrefix(name), tensors[i]);
    }
  }
  return snapshot;
}

absl::Status Checkpointer::Save(const TrainingLoop& loop, const Trainer::State& trainer_state,
                                bool in_background) {
  KEEL_RETURN_IF_ERROR(Wait());
  Snapshot snapshot = Take(loop);
  snapshot.trainer_state = trainer_state;
  if (in_background) snapshot.Detach();
  const auto write = [this](const Snapshot& taken) {
    return Guarded([&] {
      return taken.Write(job_.settings.run.dir, job_.owner, job_.settings.checkpoint.keep,
                         writers_);
    });
  };
  if (!in_background) return write(snapshot);
  // Free the copy as soon as it is written, rather than when the future is destroyed.
  writing_ = std::async(std::launch::async, [write, snapshot = std::move(snapshot)]() mutable {
    return write(std::exchange(snapshot, {}));
  });
  return absl::OkStatus();
}

absl::Status Checkpointer::Wait() {
  return writing_.valid() ? std::exchange(writing_, {}).get() : absl::OkStatus();
}

bool Checkpointer::has_failed() const {
  return writing_.valid() &&
         writing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready &&
         !writing_.get().ok();
}

}  // namespace keel
