#include "framework/input/data/key_order.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

namespace keel {
namespace {

OrderedJson InUsualOrder(const Json& json) {
  constexpr auto kFirstKeys = std::to_array<std::string_view>(
      {"type", "function", "name", "description", "parameters", "properties", "required"});
  if (!json.is_structured()) return json;
  OrderedJson value = json.is_array() ? OrderedJson::array() : OrderedJson::object();
  if (json.is_array()) {
    for (const Json& item : json) value.push_back(InUsualOrder(item));
    return value;
  }
  for (const std::string_view key : kFirstKeys) {
    if (json.contains(key)) value[std::string(key)] = InUsualOrder(json[key]);
  }
  for (const auto& [key, item] : json.items()) {
    if (std::ranges::count(kFirstKeys, key) == 0) value[key] = InUsualOrder(item);
  }
  return value;
}

}  // namespace

absl::StatusOr<OrderedJson> KeyOrder::Of(const Json& value) {
  if (!value.is_structured() || value.empty()) return OrderedJson(value);
  for (const auto& [sorted, source] : std::exchange(pending_, {})) {
    KEEL_RETURN_IF_ERROR(CheckFitsOrderedJson(*sorted));
    KEEL_ASSIGN_OR_RETURN(OrderedJson ordered, source());
    Match(*sorted, *parsed_.emplace_back(std::make_unique<OrderedJson>(std::move(ordered))));
  }
  if (const auto match = matches_.find(&value); match != matches_.end()) return *match->second;
  KEEL_RETURN_IF_ERROR(CheckFitsOrderedJson(value));
  return InUsualOrder(value);
}

void KeyOrder::Match(const Json& sorted, const OrderedJson& ordered) {
  if (!sorted.is_structured() || sorted.type() != ordered.type()) return;
  matches_[&sorted] = &ordered;
  if (sorted.is_array()) {
    for (size_t i = 0; i < std::min(sorted.size(), ordered.size()); ++i) {
      Match(sorted[i], ordered[i]);
    }
    return;
  }
  for (const auto& [key, item] : ordered.items()) {
    if (const auto member = sorted.find(key); member != sorted.end()) Match(*member, item);
  }
}

}  // namespace keel
