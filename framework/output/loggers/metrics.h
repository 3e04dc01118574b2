// The numbers of one logged step.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/core/base/files.h"

namespace keel {

// Maps names to numbers, and keeps the names in the order in which they were first set.
class Metrics {
 public:
  using Entry = std::pair<std::string, double>;

  void Set(std::string_view key, double value);
  void SetAll(const Metrics& other, std::string_view prefix = "");

  std::optional<double> Find(std::string_view key) const;
  // Throws std::out_of_range if the key is missing.
  double At(std::string_view key) const;

  const std::vector<Entry>& entries() const { return entries_; }

  // Returns one flat JSON object, at full precision. JSON cannot represent NaN or infinity, so
  // these become null.
  std::string ToJson() const;

 private:
  std::vector<Entry> entries_;
};

// Reads a file with one ToJson object on each line. A null becomes NaN.
absl::StatusOr<std::vector<Metrics>> ReadMetrics(const fs::path& path);

// Whether a key measures performance, so that its value may depend on the layout or the machine.
inline bool IsPerformanceKey(std::string_view key) { return key.starts_with("perf/"); }

// Exact mode logs a hash of the weights under this key. It is an integer of 48 bits.
inline constexpr std::string_view kWeightsDigestKey = "weights_digest";

}  // namespace keel
