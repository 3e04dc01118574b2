#include "framework/input/data/dialects/dialect.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "framework/core/base/text.h"

namespace keel {

const std::vector<Dialect>& Dialects() {
  static const std::vector<Dialect> dialects = {
      TrlDialect(),      OpenAiDialect(), OpenAiFunctionsDialect(), InputIdsDialect(),
      ShareGptDialect(), AlpacaDialect(), LlamaFactoryDialect(),    MsSwiftDialect(),
      VerlDialect(),     AxolotlDialect()};
  return dialects;
}

std::vector<std::string_view> KeysOf(const Fields& fields, Meaning meaning) {
  std::vector<std::string_view> found;
  for (const Dialect& dialect : Dialects()) {
    for (const auto& [holds, key] : dialect.keys) {
      if (holds != meaning) continue;
      // A blank cell is an empty response, but it is no list of messages.
      if (meaning == Meaning::kResponse ? fields.Has(key) : fields.HasData(key))
        found.push_back(key);
    }
  }
  return found;
}

std::optional<std::string_view> FirstKeyOf(const Fields& fields, Meaning meaning) {
  const std::vector<std::string_view> keys = KeysOf(fields, meaning);
  if (keys.empty()) return std::nullopt;
  return keys.front();
}

absl::StatusOr<std::vector<OrderedJson>> ReadObjects(const Fields& fields, std::string_view key) {
  if (!fields.HasData(key)) return std::vector<OrderedJson>();
  KEEL_ASSIGN_OR_RETURN(const Field field, fields.Get(key, ""));
  return AsObjects(fields, field);
}

absl::StatusOr<std::vector<OrderedJson>> AsObjects(const Fields& fields, const Field& field) {
  std::vector<OrderedJson> objects;
  if (field.value.is_string()) {
    if (absl::StripAsciiWhitespace(*AsText(field)).empty()) return objects;
    KEEL_ASSIGN_OR_RETURN(const Field parsed, fields.Parse(field));
    if (!parsed.value.is_string()) return AsObjects(fields, parsed);
  } else if (field.value.is_object()) {
    // Writers fill in an empty object, or one of nulls, where there is none.
    if (std::ranges::all_of(field.value, HoldsNothing)) return objects;
    KEEL_ASSIGN_OR_RETURN(objects.emplace_back(), fields.InOrder(field));
    return objects;
  } else if (field.value.is_array() || field.value.is_null()) {
    for (size_t i = 0; i < field.value.size(); ++i) {
      KEEL_ASSIGN_OR_RETURN(std::vector<OrderedJson> some, AsObjects(fields, Item(field, i)));
      std::ranges::move(some, std::back_inserter(objects));
    }
    return objects;
  }
  return InputError(field.name, " must be a list of objects, but is ", Describe(field.value));
}

OrderedJson AsFunction(OrderedJson object) {
  if (object.contains("function")) return object;
  return {{"type", "function"}, {"function", std::move(object)}};
}

}  // namespace keel
