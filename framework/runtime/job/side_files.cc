#include "framework/runtime/job/side_files.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "framework/core/base/encoding.h"
#include "framework/input/chat/chat_template.h"
#include "framework/input/tokenizer/files.h"
#include "framework/input/tokenizer/more_tokens.h"

namespace keel {
namespace {

constexpr const char* kGenerationFile = "generation_config.json";
constexpr const char* kTokenizerConfigFile = "tokenizer_config.json";

absl::StatusOr<Json> SettingsIn(const fs::path& folder, const char* name) {
  if (folder.empty() || !Exists(folder / name)) return Json::object();
  return ReadJsonObject(folder / name);
}

absl::Status CopyAsTheyAre(Job& job) {
  const auto read = [&](const fs::path& folder, std::string_view name) -> absl::Status {
    if (folder.empty() || !Exists(folder / name)) return absl::OkStatus();
    // transformers reads its text files only as UTF-8 without a byte-order mark.
    const auto contents = name.ends_with(".model") ? ReadFile : ReadTextFile;
    KEEL_ASSIGN_OR_RETURN(job.side_files[std::string(name)], contents(folder / name));
    return absl::OkStatus();
  };
  for (const std::string_view name : kTokenizerFiles)
    KEEL_RETURN_IF_ERROR(read(job.tokenizer_folder, name));
  for (const std::string_view name : kUnreadTokenizerFiles)
    KEEL_RETURN_IF_ERROR(read(job.tokenizer_folder, name));
  return read(job.model.generation_folder(), kGenerationFile);
}

absl::Status ReplaceChatTemplate(Job& job, Json& config) {
  if (job.chat_template.empty()) return absl::OkStatus();
  KEEL_ASSIGN_OR_RETURN(const auto sources, ChatTemplate::FindSources(job.chat_template));
  constexpr const char* kToolUseFile = "additional_chat_templates/tool_use.jinja";
  config.erase("chat_template");
  job.side_files.erase(kToolUseFile);
  job.side_files["chat_template.jinja"] = sources.at("default").text;
  if (sources.contains("tool_use")) job.side_files[kToolUseFile] = sources.at("tool_use").text;
  return absl::OkStatus();
}

absl::Status AddNewTokens(Job& job, Json& config) {
  const std::vector<std::string>& added = job.settings.data.added_tokens;
  if (added.empty()) return absl::OkStatus();
  KEEL_ASSIGN_OR_RETURN(const Tokenizer* tokenizer, job.GetTokenizer());
  KEEL_ASSIGN_OR_RETURN(Json description, SettingsIn(job.tokenizer_folder, "tokenizer.json"));
  KEEL_ASSIGN_OR_RETURN(Json entries, TokensToAdd(job.tokenizer_folder, description, added));
  for (Json& entry : entries) {
    const std::string content = entry["content"];
    const TokenId id = tokenizer->Find(content).value_or(0);
    // Decoding skips special tokens. That suits an end token, but not a tag such as <think>.
    if (std::ranges::count(added, content) > 0) {
      entry["special"] = job.train.report.end_tokens.contains(id);
    }
    if (config.contains("added_tokens_decoder")) {
      config["added_tokens_decoder"][absl::StrCat(id)] = entry;
    }
    entry["id"] = id;
    description["added_tokens"].push_back(entry);
  }
  job.side_files["tokenizer.json"] = description.dump();
  return absl::OkStatus();
}

// Given a model's own tokenizer class, transformers 5 rebuilds the tokenizer from its vocabulary,
// and may split text otherwise than tokenizer.json says. The generic class follows that file, but
// has no default for the end token.
absl::Status UseGenericClass(Job& job, Json& config) {
  config["tokenizer_class"] = "PreTrainedTokenizerFast";
  KEEL_ASSIGN_OR_RETURN(const Json map,
                        SettingsIn(job.tokenizer_folder, "special_tokens_map.json"));
  const std::optional<TokenId> end = job.model.end_token();
  if (!end || config.contains("eos_token") || map.contains("eos_token")) return absl::OkStatus();
  KEEL_ASSIGN_OR_RETURN(const Tokenizer* tokenizer, job.GetTokenizer());
  const std::string text = tokenizer->Decode({&*end, 1});
  if (!FindBrokenUtf8(text) && tokenizer->Find(text) == end) config["eos_token"] = text;
  return absl::OkStatus();
}

absl::Status StopAtTrainedEndTokens(Job& job) {
  KEEL_ASSIGN_OR_RETURN(Json generation,
                        SettingsIn(job.model.generation_folder(), kGenerationFile));
  if (!job.side_files.contains(kGenerationFile)) {
    // transformers takes these from config.json only while there is no generation_config.json.
    for (const char* key : {"bos_token_id", "eos_token_id", "pad_token_id"}) {
      const Json id = job.model.config().value(key, Json());
      if (!id.is_null()) generation[key] = id;
    }
  }
  Json stops = Json::array();
  for (const Json& id : generation.value("eos_token_id", Json())) stops.push_back(id);
  const size_t known = stops.size();
  for (const TokenId id : job.train.report.end_tokens) {
    if (std::find(stops.begin(), stops.end(), id) == stops.end()) stops.push_back(id);
  }
  if (stops.size() == known) return absl::OkStatus();
  generation["eos_token_id"] = stops;
  generation.erase("_from_model_config");  // It would let config.json overrule this file.
  job.side_files[kGenerationFile] = generation.dump(2) + "\n";
  return absl::OkStatus();
}

}  // namespace

absl::Status MakeSideFiles(Job& job) {
  KEEL_RETURN_IF_ERROR(CopyAsTheyAre(job));
  KEEL_ASSIGN_OR_RETURN(const Json given, SettingsIn(job.tokenizer_folder, kTokenizerConfigFile));
  Json config = given;
  KEEL_RETURN_IF_ERROR(ReplaceChatTemplate(job, config));
  KEEL_RETURN_IF_ERROR(AddNewTokens(job, config));
  // Rows of ids were tokenised by something else, which Keel knows nothing of.
  if (job.train.report.used_tokenizer) KEEL_RETURN_IF_ERROR(UseGenericClass(job, config));
  if (config != given) job.side_files[kTokenizerConfigFile] = config.dump(2) + "\n";
  return job.shapes.front().has_logits ? StopAtTrainedEndTokens(job) : absl::OkStatus();
}

}  // namespace keel
