// Which layers go into which chunk of a pipeline.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/training/architecture/model.h"
#include "framework/training/engine/engine_settings.h"

namespace keel {

// Returns the number of layers in each chunk. The result is `chosen` if that adds up to this
// model's depth, which may not hold for a reference model. Otherwise the chunks are balanced by
// FLOPs: each gets at least one layer, and the last gets fewer because it also runs the head on
// `scored_share` of the tokens. There must be no more chunks than layers.
std::vector<int64_t> LayersOfChunks(const ModelShape& shape, int chunks,
                                    const std::vector<int64_t>& chosen, double scored_share = 1);

// Calls the overload above with the chunks that `settings` gives a pipeline of `stages` stages.
std::vector<int64_t> LayersOfChunks(const ModelShape& shape, const EngineSettings& settings,
                                    int stages);

}  // namespace keel
