// Tokenises data files into the parts of a cache entry, using all cores.
#pragma once

#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/input/data/cache/cache.h"
#include "framework/input/data/load.h"
#include "framework/input/data/row_encoder.h"

namespace keel {

// Encodes every row of `files` and passes the results to `sink`, on the calling thread and in file
// order. If several rows are bad, the error is that of the first. Only a few blocks of rows per
// core are in memory at once.
absl::Status EncodeFiles(const std::vector<fs::path>& files, const DataSettings& settings,
                         const RowEncoder& encoder, const PartSink& sink);

}  // namespace keel
