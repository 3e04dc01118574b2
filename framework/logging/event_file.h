// The records of TensorBoard's event files: Event messages (protobuf) in TFRecord frames.
#pragma once

#include <string>

#include "framework/logging/metrics.h"

namespace keel {

// Times are seconds since 1970.

// What a file begins with: its version, and word that the run starts over, on which a TensorBoard
// that is watching the folder forgets the steps that it has.
std::string OpeningRecords(double time);

// One step, with a float32 scalar for each key but "step".
std::string StepRecord(double time, const Metrics& metrics);

}  // namespace keel
