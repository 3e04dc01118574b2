// The hash by which a checkpoint identifies its data set.
#pragma once

#include <string>

#include "framework/core/base/files.h"
#include "framework/input/data/load.h"

namespace keel {

// Returns a Digest of the examples alone, in order. Checkpoints store it, so no release may change
// how it is computed. Each example adds these pieces, little-endian: its counts of responses and of
// columns (2 uint64); the prompt's ids (int32); for each response its ids, then its mask (uint8;
// empty if it has no 0); for each column a letter for its Per ("t", "s" or "e"), then its numbers
// (float64).
//
// Computing the digest reads every example, so the result is cached in `cache_folder` if that
// folder is given and writable.
std::string ContentDigest(const LoadedData& data, const fs::path& cache_folder);

}  // namespace keel
