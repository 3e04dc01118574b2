// What a loss returns: terms to minimise and metrics to report.
//
// By default a term is sum(value x weight) / sum(weight), where both sums run over the whole global
// batch. The loss gives only the values and the weights, and the engine does the division.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/core/config/options.h"
#include "framework/input/data/example.h"

namespace keel {

// How per-token values become one number. A sequence whose weights are all 0 does not count.
struct Average {
  enum class Over : uint8_t {
    kTokens,          // The weighted mean of all values.
    kSequenceMeans,   // The mean over sequences of each one's weighted mean.
    kSequenceSums,    // The mean over sequences of each one's weighted sum.
    kConstantLength,  // kSequenceSums, divided by `length`.
  };

  // Declares the options `average` and `average_length`.
  static Average Read(Options& options, Over fallback = Over::kTokens);

  bool operator==(const Average&) const = default;

  Over over = Over::kTokens;
  double length = 1;
};

// One value for each token, sequence or example.
struct Values {
  // Returns these values with `weights`, which must not be negative. The weights of a minimised
  // term must not depend on the scores.
  Values WeightedBy(const at::Tensor& weights) const { return {per, value, weights, average}; }

  Per per;
  at::Tensor value;
  at::Tensor weight;  // If undefined, every weight is 1.
  Average average;
};

inline Values PerToken(const at::Tensor& value, Average average = {}) {
  return {Per::kToken, value, {}, average};
}
inline Values PerSequence(const at::Tensor& value) { return {Per::kSequence, value}; }
inline Values PerExample(const at::Tensor& value) { return {Per::kExample, value}; }

struct Term {
  enum class Role : uint8_t { kMinimize, kMean, kSum, kMin, kMax };

  std::string name;
  Role role;
  Values values;
  double coefficient = 1;
};

// The output of a loss. Each name must be unique, and becomes a key of the log. A name has no
// effect on how its term is reduced.
class Terms {
 public:
  // Adds a term to the loss, which is the sum of these terms, each times its coefficient. The log
  // shows each term without its coefficient.
  void Minimize(std::string_view name, const Values& values, double coefficient = 1) {
    list_.push_back({std::string(name), Term::Role::kMinimize, values, coefficient});
  }

  // These log the weighted mean or the weighted sum of `values`, and do not affect training.
  void Report(std::string_view name, const Values& values) { Add(name, Term::Role::kMean, values); }
  void ReportSum(std::string_view name, const Values& values) {
    Add(name, Term::Role::kSum, values);
  }
  // These log the minimum or the maximum of the values whose weight is not 0.
  void ReportMin(std::string_view name, const Values& values) {
    Add(name, Term::Role::kMin, values);
  }
  void ReportMax(std::string_view name, const Values& values) {
    Add(name, Term::Role::kMax, values);
  }

 private:
  friend class LossPass;

  void Add(std::string_view name, Term::Role role, const Values& values) {
    list_.push_back({std::string(name), role, values});
  }

  std::vector<Term> list_;
};

}  // namespace keel
