// The records of TensorBoard's event files: Event messages (protobuf) in TFRecord frames.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "framework/output/loggers/metrics.h"

namespace keel {

// Times are seconds since 1970.

// What a file begins with: its version, and word that the run starts at `first_step`, on which a
// TensorBoard that is watching the folder forgets that step and the later ones.
std::string OpeningRecords(double time, int64_t first_step);

// One step, with a float32 scalar for each key but "step".
std::string StepRecord(double time, const Metrics& metrics);

// How many bytes of a file of such records come before the first that is torn, or is of `step` or
// a later one.
size_t BytesBeforeStep(std::string_view file, int64_t step);

}  // namespace keel
