#include "framework/input/tokenizer/description.h"

#include <cstdint>

#include "framework/core/base/text.h"

namespace keel {

const Json& Field(const Json& object, std::string_view key) {
  static const Json absent;
  const auto field = object.find(key);
  return field == object.end() ? absent : *field;
}

absl::StatusOr<TokenId> ReadTokenId(const Json& value) {
  // The limit is far above any real vocabulary, yet added tokens numbered after it cannot overflow.
  constexpr uint64_t kIdLimit = 1 << 30;
  if (value.is_number_unsigned() && value.get<uint64_t>() < kIdLimit) return value.get<TokenId>();
  return InputError(Printable(value.dump().substr(0, 40)), " is not a token id");
}

std::vector<const Json*> StepsOf(const Json& stage, std::string_view key) {
  if (stage.is_null()) return {};
  if (Text(stage.at("type")) != "Sequence") return {&stage};
  std::vector<const Json*> steps;
  for (const Json& member : Items(stage.at(key))) {
    const std::vector<const Json*> inner = StepsOf(member, key);
    steps.insert(steps.end(), inner.begin(), inner.end());
  }
  return steps;
}

absl::StatusOr<Replacement> ReadReplacement(const Json& step) {
  if (step.at("pattern").contains("Regex")) return Unsupported("Replace with a Regex");
  Replacement replacement = {.pattern = Text(step.at("pattern").at("String")),
                             .content = Text(step.at("content"))};
  if (replacement.pattern.empty() || replacement.content.empty()) {
    return Unsupported("Replace with an empty string");
  }
  return replacement;
}

absl::Status Unsupported(std::string_view feature) {
  return InputError(Printable(feature), " is not supported; see docs/tokenizers.md");
}

}  // namespace keel
