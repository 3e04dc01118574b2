#include "framework/input/data/batches.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <absl/strings/str_format.h>

#include "framework/core/base/random.h"
#include "framework/core/base/status.h"
#include "framework/core/base/text.h"
#include "framework/input/data/load.h"

namespace keel {
namespace {

// Returns weights[source] divided by the sum of the weights from index `from` on.
double ShareOf(const std::vector<double>& weights, size_t source, size_t from) {
  double total = 0;
  for (size_t i = from; i < weights.size(); ++i) total += weights[i] / weights[source];
  return 1 / total;
}

// This is a Fisher-Yates shuffle. std::shuffle gives different orders in different standard
// libraries.
void Shuffle(const RandomStream& random, std::vector<int64_t>& order) {
  for (size_t i = order.size() - 1; i > 0; --i)
    std::swap(order[i], order[random.Bits(i) % (i + 1)]);
}

}  // namespace

BatchOrder::BatchOrder(int64_t examples, int64_t global_batch, uint64_t seed, bool shuffle)
    : examples_(examples),
      global_batch_(global_batch),
      seed_(seed),
      shuffle_(shuffle),
      sources_{{.size = examples}} {
  KEEL_CHECK(examples >= 1 && global_batch >= 1);
}

BatchOrder::BatchOrder(const LoadedData& data, const DataSettings& settings, int64_t global_batch,
                       uint64_t seed)
    : BatchOrder(data.examples.size(), global_batch, seed, settings.shuffle) {
  if (settings.weights.empty()) return;
  KEEL_CHECK(settings.weights.size() == data.source_sizes.size());
  sources_.clear();
  int64_t first = 0;
  for (size_t i = 0; i < settings.weights.size(); ++i) {
    sources_.push_back(
        {.first = first, .size = data.source_sizes[i], .share = ShareOf(settings.weights, i, i)});
    first += data.source_sizes[i];
  }
}

Range BatchOrder::Draws(int64_t step) const {
  KEEL_CHECK(step >= 1);
  const int64_t epoch_start = (step - 1) / steps_per_epoch() * examples_;
  const int64_t start = (step - 1) % steps_per_epoch() * global_batch_;
  return {epoch_start + start, epoch_start + std::min(start + global_batch_, examples_)};
}

int64_t BatchOrder::StepOfDraw(int64_t draw) const {
  KEEL_CHECK(draw >= 0);
  return draw / examples_ * steps_per_epoch() + draw % examples_ / global_batch_ + 1;
}

std::vector<int64_t> BatchOrder::Indices(Range draws) {
  KEEL_CHECK(draws.begin < draws.end && StepOfDraw(draws.begin) == StepOfDraw(draws.end - 1));
  std::vector<int64_t> indices;
  for (Source& source : sources_) {
    // Draws are counted from the start of the run, so rounding errors do not accumulate over steps.
    const Range own = {std::llround(static_cast<double>(draws.begin) * source.share),
                       std::llround(static_cast<double>(draws.end) * source.share)};
    for (int64_t count = own.begin; count < own.end; ++count)
      indices.push_back(Draw(source, count));
    draws = {draws.begin - own.begin, draws.end - own.end};
  }
  return indices;
}

int64_t BatchOrder::Draw(Source& source, int64_t count) const {
  if (!shuffle_) return source.first + count % source.size;
  if (const int64_t pass = count / source.size; pass != source.shuffled_pass) {
    source.shuffled_pass = pass;
    source.order.resize(source.size);
    std::iota(source.order.begin(), source.order.end(), source.first);
    std::string label = absl::StrCat("order of epoch ", pass);
    if (source.first > 0) absl::StrAppend(&label, " from ", source.first);
    Shuffle(RandomStream(seed_, label), source.order);
  }
  return source.order[count % source.size];
}

std::vector<std::string> MixNotes(const LoadedData& data, const DataSettings& settings) {
  std::vector<std::string> notes;
  for (size_t i = 0; i < settings.weights.size(); ++i) {
    const double share = ShareOf(settings.weights, i, 0);
    const int64_t size = data.source_sizes.at(i);
    const double passes =
        share * static_cast<double>(data.examples.size()) / static_cast<double>(size);
    notes.push_back(absl::StrFormat("%s gives %.3g%% of a batch: %.2f passes an epoch over its %s",
                                    Printable(settings.train.at(i)), 100 * share, passes,
                                    Counted(size, "example")));
  }
  return notes;
}

}  // namespace keel
