// The numbers of one logged step.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/core/base/files.h"

namespace keel {

// Keeps its keys in the order in which they were first set.
class Metrics {
 public:
  using Entry = std::pair<std::string, double>;

  void Set(std::string_view key, double value);
  void SetAll(const Metrics& other, std::string_view prefix = "");

  std::optional<double> Find(std::string_view key) const;
  // The key must be there.
  double At(std::string_view key) const;

  const std::vector<Entry>& entries() const { return entries_; }

  // One flat object, at full precision. JSON has no word for a number that is not finite, so that
  // is null.
  std::string ToJson() const;

 private:
  std::vector<Entry> entries_;
};

// Reads a file of such objects, a line each. A null becomes NaN.
absl::StatusOr<std::vector<Metrics>> ReadMetrics(const fs::path& path);

// Whether a key may depend on the layout or the machine.
inline bool IsPerformanceKey(std::string_view key) { return key.starts_with("perf/"); }

}  // namespace keel
