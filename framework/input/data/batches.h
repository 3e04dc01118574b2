// Decides which examples each step trains on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "framework/core/base/range.h"

namespace keel {

struct DataSettings;
struct LoadedData;

// A step's batch depends only on the seed and the step, so neither the parallel layout nor resuming
// a run can change it. An epoch draws as many examples as the data set holds. Without data.weights
// it visits each example once. With weights, each source is cycled through at its own rate, and
// keeps its position from one epoch to the next.
//
// Construction is cheap. This class is not thread-safe.
class BatchOrder {
 public:
  // `examples` and `global_batch` must be at least 1. Without `shuffle`, every epoch is in file
  // order.
  BatchOrder(int64_t examples, int64_t global_batch, uint64_t seed, bool shuffle);
  // `data` must have been loaded from settings.train.
  BatchOrder(const LoadedData& data, const DataSettings& settings, int64_t global_batch,
             uint64_t seed);

  int64_t steps_per_epoch() const { return (examples_ - 1) / global_batch_ + 1; }

  // Returns the draws that make up the batch of `step`, which counts from 1. A *draw* is a position
  // in the endless stream of epochs, counted from 0. The example at a draw does not depend on the
  // batch size. An epoch's last batch may be short.
  Range Draws(int64_t step) const;
  int64_t StepOfDraw(int64_t draw) const;

  // Returns the indices of the examples at `draws`, grouped by source. The range must not be empty,
  // and must lie within one step.
  std::vector<int64_t> Indices(Range draws);
  std::vector<int64_t> Indices(int64_t step) { return Indices(Draws(step)); }

 private:
  // A contiguous range of examples. Without weights, the whole data set is one source.
  struct Source {
    int64_t first = 0;
    int64_t size = 0;
    double share = 1;  // This source's fraction of the draws that earlier sources do not take.
    // The pass over the source that `order` was shuffled for.
    int64_t shuffled_pass = -1;
    std::vector<int64_t> order;
  };

  // Returns the index of the example that `source` yields after it has yielded `count` examples.
  int64_t Draw(Source& source, int64_t count) const;

  int64_t examples_;
  int64_t global_batch_;
  uint64_t seed_;
  bool shuffle_;
  std::vector<Source> sources_;
};

// Returns a log line for each source, with its share of a batch and its passes per epoch. The
// result is empty without data.weights.
std::vector<std::string> MixNotes(const LoadedData& data, const DataSettings& settings);

}  // namespace keel
