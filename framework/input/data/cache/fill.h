// From files to the parts of a cache entry, on all cores.
#pragma once

#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/input/data/cache/cache.h"
#include "framework/input/data/load.h"
#include "framework/input/data/row_encoder.h"

namespace keel {

// The sink is called on this thread, in file order, and the error is the first in that order. Only
// a few blocks a core are in memory at once.
absl::Status EncodeFiles(const std::vector<fs::path>& files, const DataSettings& settings,
                         const RowEncoder& encoder, const PartSink& sink);

}  // namespace keel
