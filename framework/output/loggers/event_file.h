// The records of TensorBoard's event files: Event messages (protobuf) in TFRecord frames.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "framework/output/loggers/metrics.h"

namespace keel {

// Times are seconds since 1970.

// Returns the records that begin a file: the format's version, and a marker that the run starts at
// `first_step`. On that marker, a running TensorBoard forgets that step and all later ones.
std::string OpeningRecords(double time, int64_t first_step);

// Returns the record of one step, with a float32 scalar for each key except "step".
std::string StepRecord(double time, const Metrics& metrics);

// Returns the length of the prefix of an event file to keep when a run resumes at `step`. It ends
// before the first record that is incomplete, or that belongs to `step` or a later step.
size_t BytesBeforeStep(std::string_view file, int64_t step);

}  // namespace keel
