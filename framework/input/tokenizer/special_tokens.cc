#include "framework/input/tokenizer/special_tokens.h"

#include <string>

#include "framework/core/base/text.h"
#include "framework/input/tokenizer/description.h"

namespace keel {
namespace {

absl::StatusOr<std::vector<TokenId>> ReadStartOfTemplate(const Json& step) {
  std::vector<TokenId> ids;
  for (const Json& piece : Items(step.at("single"))) {
    if (piece.contains("Sequence")) break;
    const std::string& name = Text(piece.at("SpecialToken").at("id"));
    const Json& token = Field(step.at("special_tokens"), name);
    if (token.is_null()) return InputError("the template's token ", Quoted(name), " has no ids");
    for (const Json& id : Items(token.at("ids"))) {
      KEEL_ASSIGN_OR_RETURN(ids.emplace_back(), ReadTokenId(id));
    }
  }
  return ids;
}

}  // namespace

absl::StatusOr<std::vector<TokenId>> ReadLeadingTokens(const Json& stage) {
  std::optional<std::vector<TokenId>> leading;
  for (const Json* step : StepsOf(stage, "processors")) {
    const std::string& type = Text(step->at("type"));
    if (type == "ByteLevel") continue;  // It changes only offsets.
    if (type != "TemplateProcessing") return Unsupported(type);
    if (leading) return Unsupported("a second TemplateProcessing");
    KEEL_ASSIGN_OR_RETURN(leading, ReadStartOfTemplate(*step));
  }
  return leading.value_or(std::vector<TokenId>());
}

absl::StatusOr<std::optional<TokenId>> ReadEndToken(const fs::path& folder,
                                                    const TokenLookup& find) {
  for (const char* name : {"tokenizer_config.json", "special_tokens_map.json"}) {
    const fs::path path = folder / name;
    if (!Exists(path)) continue;
    KEEL_ASSIGN_OR_RETURN(const Json file, ReadJsonObject(path));
    const Json& token = Field(file, "eos_token");
    if (token.is_null()) continue;
    const Json& content = token.is_object() ? Field(token, "content") : token;
    if (!content.is_string()) {
      return InputError(path.string(), ": eos_token must be a string, or have one as its content");
    }
    if (const std::optional<TokenId> id = find(Text(content))) return id;
    return InputError(path.string(), ": eos_token ", Quoted(Text(content)),
                      " is not a token of tokenizer.json");
  }
  return std::nullopt;
}

}  // namespace keel
