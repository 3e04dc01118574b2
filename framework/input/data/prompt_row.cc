#include "framework/input/data/prompt_row.h"

#include "framework/input/data/fields.h"

namespace keel {
namespace {

void ClearUnreadValues(Json& value) {
  if (value.is_binary()) value = nullptr;
  if (!value.is_structured()) return;
  for (Json& item : value) ClearUnreadValues(item);
}

}  // namespace

PromptRow PromptRow::Parse(std::string_view text) {
  if (text.empty()) return {};
  Json parts = Json::parse(text);
  return {std::move(parts[0]), std::move(parts[1]), parts[2].get<bool>(), std::move(parts[3]),
          parts[4].get<std::string>()};
}

std::string PromptRow::Serialize() const {
  Json parts = Json::array({prompt, columns, all_text, tokenized, template_variables});
  ClearUnreadValues(parts);
  return parts.dump(-1, ' ', false, Json::error_handler_t::replace);
}

absl::StatusOr<Json> PromptRow::Get(std::string_view key, std::string_view advice) const {
  const Row row = {.fields = columns, .all_text = all_text};
  const Fields fields(row);
  KEEL_ASSIGN_OR_RETURN(const Field field, fields.Get(key, advice));
  return absl::StatusOr<Json>(std::in_place, field.value);
}

}  // namespace keel
