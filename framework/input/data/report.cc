#include "framework/input/data/report.h"

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/core/base/text.h"

namespace keel {
namespace {

constexpr std::string_view kOtherKeys = "(other keys)";

void CountKey(const std::string& key, int64_t rows, std::map<std::string, int64_t>& counts) {
  const bool fits = counts.size() < DataReport::kMostKeys || counts.contains(key);
  counts[fits ? key : std::string(kOtherKeys)] += rows;
}

}  // namespace

absl::StatusOr<DataReport> DataReport::Parse(std::string_view text) {
  KEEL_ASSIGN_OR_RETURN(const Json stored, ParseJsonObject(text));
  DataReport report;
  stored.at("unused_keys").get_to(report.unused_keys);
  stored.at("remarks").get_to(report.remarks);
  stored.at("end_tokens").get_to(report.end_tokens);
  stored.at("used_tokenizer").get_to(report.used_tokenizer);
  return report;
}

std::string DataReport::Serialize() const {
  const Json stored = {{"unused_keys", unused_keys},
                       {"remarks", remarks},
                       {"end_tokens", end_tokens},
                       {"used_tokenizer", used_tokenizer}};
  return stored.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void DataReport::Add(const RowFindings& row) {
  for (const std::string& key : row.unused_keys) CountKey(key, 1, unused_keys);
  for (const std::string_view remark : row.remarks) ++remarks[std::string(remark)];
  end_tokens.insert(row.end_tokens.begin(), row.end_tokens.end());
  used_tokenizer |= row.used_tokenizer;
}

DataReport& DataReport::operator+=(const DataReport& other) {
  for (const auto& [key, rows] : other.unused_keys) CountKey(key, rows, unused_keys);
  for (const auto& [remark, rows] : other.remarks) remarks[remark] += rows;
  end_tokens.insert(other.end_tokens.begin(), other.end_tokens.end());
  used_tokenizer |= other.used_tokenizer;
  return *this;
}

std::vector<std::string> DataReport::Notes(std::string_view data) const {
  std::vector<std::string> keys;
  keys.reserve(unused_keys.size());
  for (const auto& [key, rows] : unused_keys) {
    keys.push_back(
        absl::StrCat(key == kOtherKeys ? "others" : Quoted(key), " (", Counted(rows, "row"), ")"));
  }
  std::vector<std::string> notes;
  if (!keys.empty()) {
    notes.push_back(absl::StrCat(
        "these keys of ", data,
        " are not read, or the chat template does not show them: ", ListOf(keys, "and")));
  }
  for (const auto& [remark, rows] : remarks) {
    notes.push_back(absl::StrCat("in ", Counted(rows, "row"), " of ", data, ", ", remark));
  }
  return notes;
}

}  // namespace keel
