#include "framework/core/base/ordered_json.h"

#include <nlohmann/json.hpp>

#include "framework/core/base/text.h"

namespace keel {

absl::Status CheckFitsOrderedJson(const Json& value) {
  if (value.is_object() && value.size() > kMostOrderedKeys) {
    return InputError("an object has more than ", Counted(kMostOrderedKeys, "key"));
  }
  if (!value.is_structured()) return absl::OkStatus();
  for (const Json& child : value) KEEL_RETURN_IF_ERROR(CheckFitsOrderedJson(child));
  return absl::OkStatus();
}

absl::StatusOr<OrderedJson> ParseOrderedJson(std::string_view text) {
  KEEL_ASSIGN_OR_RETURN(const Json checked, ParseJson(text));
  KEEL_RETURN_IF_ERROR(CheckFitsOrderedJson(checked));
  return OrderedJson::parse(text);
}

}  // namespace keel
