// Which examples each step trains on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "framework/core/base/range.h"

namespace keel {

struct DataSettings;
struct LoadedData;

// A step's batch is a function of the seed and the step alone, so neither the layout nor a resumed
// run can change it. An epoch is as many examples as there are. Without weights it visits each
// once. With them, each source is gone through again and again at its own pace, across epochs.
// Making one costs next to nothing. Not for use by two threads at once.
class BatchOrder {
 public:
  // Both counts are at least 1. Without `shuffle`, every epoch is in file order.
  BatchOrder(int64_t examples, int64_t global_batch, uint64_t seed, bool shuffle);
  // `data` is that of settings.train.
  BatchOrder(const LoadedData& data, const DataSettings& settings, int64_t global_batch,
             uint64_t seed);

  int64_t steps_per_epoch() const { return (examples_ - 1) / global_batch_ + 1; }

  // A *draw* is a place in the endless stream of epochs, counted from 0, and its example does not
  // depend on the batch size. Steps count from 1. An epoch's last batch may be short.
  Range Draws(int64_t step) const;
  int64_t StepOfDraw(int64_t draw) const;

  // The examples of some or all of one step's draws, source by source.
  std::vector<int64_t> Indices(Range draws);
  std::vector<int64_t> Indices(int64_t step) { return Indices(Draws(step)); }

 private:
  // Without weights, all examples are one source.
  struct Source {
    int64_t first = 0;
    int64_t size = 0;
    double share = 1;  // Of the draws that the sources before it leave.
    int64_t arranged_pass = -1;
    std::vector<int64_t> order;
  };

  // The example that a source gives after it has given `count`.
  int64_t Draw(Source& source, int64_t count) const;

  int64_t examples_;
  int64_t global_batch_;
  uint64_t seed_;
  bool shuffle_;
  std::vector<Source> sources_;
};

// For the log, what data.weights makes of each source. None without weights.
std::vector<std::string> MixNotes(const LoadedData& data, const DataSettings& settings);

}  // namespace keel
