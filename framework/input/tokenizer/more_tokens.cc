#include "framework/input/tokenizer/more_tokens.h"

#include <map>
#include <set>

#include <absl/strings/numbers.h>

#include "framework/input/tokenizer/description.h"

namespace keel {
namespace {

absl::StatusOr<Json> ObjectIfPresent(const fs::path& path) {
  if (!Exists(path)) return Json::object();
  return ReadJsonObject(path);
}

// Returns the tokens that the files beside tokenizer.json name. Each is a text or an object.
absl::StatusOr<std::vector<Json>> TokensOfOtherFiles(const fs::path& folder) {
  KEEL_ASSIGN_OR_RETURN(const Json config, ObjectIfPresent(folder / "tokenizer_config.json"));
  std::map<int64_t, Json> by_id;
  if (const Json& decoder = Field(config, "added_tokens_decoder"); decoder.is_object()) {
    for (const auto& [key, token] : decoder.items()) {
      if (int64_t id = 0; absl::SimpleAtoi(key, &id)) by_id[id] = token;
    }
  } else {
    KEEL_ASSIGN_OR_RETURN(const Json older, ObjectIfPresent(folder / "added_tokens.json"));
    for (const auto& [content, id] : older.items()) {
      if (!id.is_number_integer()) continue;
      by_id[id.get<int64_t>()] = {{"content", content}, {"normalized", true}, {"special", false}};
    }
  }
  std::vector<Json> tokens;
  tokens.reserve(by_id.size());
  for (const auto& [id, token] : by_id) tokens.push_back(token);
  for (const char* key : {"additional_special_tokens", "extra_special_tokens"}) {
    for (const Json& token : Field(config, key)) tokens.push_back(token);
  }
  return tokens;
}

}  // namespace

absl::StatusOr<Json> TokensToAdd(const fs::path& folder, const Json& description,
                                 const std::vector<std::string>& new_tokens) {
  KEEL_ASSIGN_OR_RETURN(std::vector<Json> tokens, TokensOfOtherFiles(folder));
  tokens.insert(tokens.end(), new_tokens.begin(), new_tokens.end());
  std::set<Json> listed;
  for (const Json& entry : Field(description, "added_tokens")) {
    listed.insert(Field(entry, "content"));
  }
  Json entries = Json::array();
  for (const Json& token : tokens) {
    Json entry = {{"content", token}, {"single_word", false}, {"lstrip", false},
                  {"rstrip", false},  {"normalized", false},  {"special", true}};
    if (token.is_object()) {
      for (const auto& [key, value] : entry.items()) value = token.value(key, value);
    }
    if (listed.insert(entry["content"]).second) entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace keel
