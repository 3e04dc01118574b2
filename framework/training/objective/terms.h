// What a loss returns: terms to minimise and metrics to report.
//
// Each is sum(value x weight) / sum(weight), both sums over the whole global batch. The loss gives
// the values and weights, and never divides.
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
    kConstantLength,  // That, divided by `length`.
  };

  // Declares the options `average` and `average_length`.
  static Average Read(Options& options, Over fallback = Over::kTokens);

  bool operator==(const Average&) const = default;

  Over over = Over::kTokens;
  double length = 1;
};

// One value for each token, sequence or example.
struct Values {
  // Weights are not negative. Those of a minimised term may not depend on scores.
  Values WeightedBy(const at::Tensor& weights) const { return {per, value, weights, average}; }

  Per per;
  at::Tensor value;
  at::Tensor weight;  // 1 if undefined.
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

// Each name is used once, and becomes a key of the log. Its spelling has no meaning.
class Terms {
 public:
  // The loss is the sum of these, each times its coefficient. The log shows them without it.
  void Minimize(std::string_view name, const Values& values, double coefficient = 1) {
    list_.push_back({std::string(name), Term::Role::kMinimize, values, coefficient});
  }

  void Report(std::string_view name, const Values& values) { Add(name, Term::Role::kMean, values); }
  void ReportSum(std::string_view name, const Values& values) {
    Add(name, Term::Role::kSum, values);
  }
  // Over the values whose weight is not 0.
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
