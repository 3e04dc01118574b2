#include "framework/training/engine/chunks.h"

#include <algorithm>
#include <cmath>

#include "framework/core/base/range.h"
#include "framework/core/base/status.h"

namespace keel {

std::vector<int64_t> LayersOfChunks(const ModelShape& shape, int chunks,
                                    const std::vector<int64_t>& chosen, double scored_share) {
  if (c10::sum_integers(chosen) == shape.layers) return chosen;
  KEEL_CHECK(chunks <= shape.layers);
  if (chunks == 1) return {shape.layers};
  const double head_in_layers = scored_share * static_cast<double>(shape.head_weights()) /
                                static_cast<double>(shape.layer_weights());
  const double fair_share = (static_cast<double>(shape.layers) + head_in_layers) / chunks;
  const int64_t last = std::clamp<int64_t>(std::llround(fair_share - head_in_layers), 1,
                                           shape.layers - (chunks - 1));
  // The larger chunks come later in the pipeline, where fewer micro-batches are in flight at once.
  std::vector<int64_t> layers(chunks, last);
  for (int i = 0; i + 1 < chunks; ++i)
    layers[i] = Range{last, shape.layers}.Part(i, chunks - 1).size();
  return layers;
}

std::vector<int64_t> LayersOfChunks(const ModelShape& shape, const EngineSettings& settings,
                                    int stages) {
  return LayersOfChunks(shape, stages * settings.schedule->chunks_per_stage(),
                        settings.chunk_layers, settings.scored_share);
}

}  // namespace keel
