#include "framework/training/objective/terms.h"

#include <algorithm>

namespace keel {

Average Average::Read(Options& options, Over fallback) {
  const std::vector<std::string> names = {"tokens", "sequence_means", "sequence_sums",
                                          "constant_length"};
  std::vector<std::string> choices = names;
  std::swap(choices.front(), choices[static_cast<size_t>(fallback)]);
  const std::string chosen = options.Choice(
      "average", choices,
      "How per-token values are averaged: tokens takes the mean over all tokens of the global "
      "batch; sequence_means and sequence_sums take each sequence's mean or sum, and then the mean "
      "over sequences; constant_length is sequence_sums divided by average_length");
  Average average = {.over = static_cast<Over>(std::ranges::find(names, chosen) - names.begin())};
  const double length = options.NonNegative(
      "average_length", 0, "The divisor of each sequence's sum under average = constant_length");
  if (average.over == Over::kConstantLength) {
    if (length == 0) options.Refuse("average_length", "must be given for constant_length");
    average.length = length;
  } else if (length != 0) {
    options.Refuse("average_length", "applies only to average = constant_length");
  }
  return average;
}

}  // namespace keel
