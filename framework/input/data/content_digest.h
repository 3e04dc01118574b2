// The identity of a data set, as checkpoints store it.
#pragma once

#include <string>

#include "framework/core/base/files.h"
#include "framework/input/data/load.h"

namespace keel {

// A Digest of the examples alone, in order, which no release may change. Each adds these pieces,
// little-endian: its counts of responses and of columns (2 uint64); the prompt's ids (int32); for
// each response its ids, then its mask (uint8; empty if it has no 0); for each column a letter for
// its Per ("t", "s" or "e"), then its numbers (float64).
//
// It reads all examples, and is then remembered in `cache_folder`, if there is one that can be
// written to.
std::string ContentDigest(const LoadedData& data, const fs::path& cache_folder);

}  // namespace keel
