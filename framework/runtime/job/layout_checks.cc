#include "framework/runtime/job/layout_checks.h"

#include "framework/runtime/job/exact_mode.h"
#include "framework/training/planner/layouts.h"

namespace keel {

bool NeedsDevicePerRank(const Settings& settings) {
  const Device& kind = *settings.engine.device_kind;
  return kind.backend() != "gloo" && settings.parallel.backend_name == kind.backend();
}

bool LacksDevices(const Settings& settings) {
  return NeedsDevicePerRank(settings) &&
         settings.parallel.layout.ranks() > settings.engine.device_kind->Count();
}

absl::Status CheckLayoutOf(const Settings& settings, const std::vector<ModelShape>& shapes) {
  const EngineSettings& engine = settings.engine;
  KEEL_RETURN_IF_ERROR(
      CheckLayout(settings.parallel.layout, {shapes, engine.schedule->chunks_per_stage()}));
  KEEL_RETURN_IF_ERROR(CheckExactLayout(settings, shapes));
  const int64_t layers = c10::sum_integers(engine.chunk_layers);
  if (engine.chunk_layers.empty() || layers == shapes.front().layers) return absl::OkStatus();
  return InputError("parallel.chunk_layers adds up to ", layers, ", and the model has ",
                    Counted(shapes.front().layers, "layer"));
}

}  // namespace keel
