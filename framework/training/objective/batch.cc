#include "framework/training/objective/batch.h"

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/core/base/range.h"

namespace keel {

Batch::Batch(const Dataset& data, std::vector<int64_t> rows) : rows_(std::move(rows)) {
  for (const int64_t row : rows_) {
    const Example& example = examples_.emplace_back(data[row]);
    first_sequence_.push_back(sequences() + std::ssize(example.responses));
    for (size_t i = 0; i < example.responses.size(); ++i) {
      first_token_.push_back(scored_tokens() + example.CountScored(i));
    }
  }
  for (size_t i = 0; i < data.columns().size(); ++i) {
    const NumberColumn& column = data.columns()[i];
    columns[column.key] = {column.per, Collect(i, column.per)};
  }
}

at::Tensor Batch::Collect(size_t column, Per per) const {
  std::vector<double> all;
  for (const Example& example : examples_) {
    const auto& [given, values] = example.numbers[column];
    if (given == Per::kToken) {
      all.insert(all.end(), values.begin(), values.end());
      continue;
    }
    for (size_t i = 0; i < example.responses.size(); ++i) {
      const size_t times = per == Per::kToken ? example.CountScored(i) : 1;
      all.insert(all.end(), times, values[given == Per::kSequence ? i : 0]);
    }
  }
  return at::tensor(all, at::kDouble);
}

at::Tensor Batch::Spread(const at::Tensor& per_sequence) const {
  return per_sequence.repeat_interleave(at::tensor(first_token_, at::kLong).diff());
}

Batch FirstRows(const Dataset& data, int64_t count) {
  return {data, Indices({0, std::min(count, data.size())})};
}

}  // namespace keel
