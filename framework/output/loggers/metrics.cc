#include "framework/output/loggers/metrics.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/text.h"

namespace keel {
namespace {

std::string JsonNumber(double value) {
  if (!std::isfinite(value)) return "null";
  const bool whole = value == std::trunc(value) && std::abs(value) < 0x1p53;
  return whole ? absl::StrCat(static_cast<int64_t>(value)) : ExactNumber(value);
}

}  // namespace

void Metrics::Set(std::string_view key, double value) {
  const auto found = std::ranges::find(entries_, key, &Entry::first);
  if (found == entries_.end()) {
    entries_.emplace_back(key, value);
  } else {
    found->second = value;
  }
}

void Metrics::SetAll(const Metrics& other, std::string_view prefix) {
  for (const auto& [key, value] : other.entries_) Set(absl::StrCat(prefix, key), value);
}

std::optional<double> Metrics::Find(std::string_view key) const {
  const auto found = std::ranges::find(entries_, key, &Entry::first);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

double Metrics::At(std::string_view key) const {
  if (const std::optional<double> value = Find(key)) return *value;
  throw std::out_of_range(absl::StrCat("no metric is named ", key));
}

// Keys are not escaped. A loss's metric names are checked to have no character that would need it.
std::string Metrics::ToJson() const {
  std::string json = "{";
  for (const auto& [key, value] : entries_) {
    absl::StrAppend(&json, json.size() > 1 ? ", \"" : "\"", key, "\": ", JsonNumber(value));
  }
  return json + "}";
}

absl::StatusOr<std::vector<Metrics>> ReadMetrics(const fs::path& path) {
  KEEL_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  std::vector<Metrics> lines;
  for (const std::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const auto object = nlohmann::ordered_json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!object.is_object()) return InputError(path.string(), ": not metrics: ", Quoted(line));
    Metrics& metrics = lines.emplace_back();
    for (const auto& [key, value] : object.items()) {
      metrics.Set(key, value.is_number() ? value.get<double>() : NAN);
    }
  }
  return lines;
}

}  // namespace keel
