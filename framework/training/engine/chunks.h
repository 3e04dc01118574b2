// Which layers go into which chunk of a pipeline.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/training/architecture/model.h"
#include "framework/training/engine/engine_settings.h"

namespace keel {

// The number of layers in each chunk. They are those `chosen`, if that adds up to this model's
// depth, which a reference's need not. Otherwise they are balanced: at least one, and fewer in the
// last chunk, which has the head too, for `scored_share` of the tokens. There must be no more
// chunks than layers.
std::vector<int64_t> LayersOfChunks(const ModelShape& shape, int chunks,
                                    const std::vector<int64_t>& chosen, double scored_share = 1);

// The same for the chunks that the settings give a pipeline of `stages`.
std::vector<int64_t> LayersOfChunks(const ModelShape& shape, const EngineSettings& settings,
                                    int stages);

}  // namespace keel
