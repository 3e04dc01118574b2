// Recovers the order in which a row's keys were written.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/ordered_json.h"
#include "framework/core/base/status.h"

namespace keel {

// A row's fields are a Json, whose objects are sorted. That is quicker, and only what a chat
// template prints needs the written order. So a row is parsed a second time only when asked.
class KeyOrder {
 public:
  using Source = std::function<absl::StatusOr<OrderedJson>()>;

  // Says that `source` gives `value` with its keys in order. `value` must outlive this object.
  void Add(const Json& value, Source source) { pending_.emplace_back(&value, std::move(source)); }

  // Returns `value`, which may be any part of an added value, with its keys in the written order.
  // For any other value the order is not known, and keys come in the order usual for a tool.
  absl::StatusOr<OrderedJson> Of(const Json& value);

 private:
  void Match(const Json& sorted, const OrderedJson& ordered);

  std::vector<std::pair<const Json*, Source>> pending_;
  std::vector<std::unique_ptr<OrderedJson>> parsed_;
  absl::flat_hash_map<const Json*, const OrderedJson*> matches_;
};

}  // namespace keel
