#include "tests/framework/input/data/fixture.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/substitute.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/ordered_json.h"
#include "framework/core/config/config.h"
#include "framework/input/data/row_encoder.h"

namespace keel {
namespace {

constexpr std::string_view kTokenizer = R"({
  "version": "1.0",
  "added_tokens": [
    {"id": 257, "content": "<s>", "special": true, "normalized": false,
     "single_word": false, "lstrip": false, "rstrip": false},
    {"id": 258, "content": "</s>", "special": true, "normalized": false,
     "single_word": false, "lstrip": false, "rstrip": false}$2],
  "pre_tokenizer":
    {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false},
  "decoder":
    {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false},
  "post_processor": $0,
  "model": {"type": "BPE", "vocab": {$1 "\u0120b": 256}, "merges": ["\u0120 b"]}})";

constexpr std::string_view kAddStartToken = R"({
  "type": "TemplateProcessing",
  "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}},
             {"Sequence": {"id": "A", "type_id": 0}}],
  "pair": [],
  "special_tokens": {"<s>": {"id": "<s>", "ids": [257], "tokens": ["<s>"]}}})";

std::string ByteEntries() {
  std::string entries;
  for (int byte = 0, spare = 256; byte < 256; ++byte) {
    const bool visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    absl::StrAppendFormat(&entries, R"("\u%04x": %d, )", visible ? byte : spare++, byte);
  }
  return entries;
}

std::string SpecialEntries(const std::vector<std::string>& contents) {
  std::string entries;
  for (size_t i = 0; i < contents.size(); ++i) {
    absl::StrAppendFormat(&entries, R"(, {"id": %d, "content": "%s", "special": true,
        "normalized": false, "single_word": false, "lstrip": false, "rstrip": false})",
                          kEnd + 1 + i, contents[i]);
  }
  return entries;
}

}  // namespace

Parts PartsOf(const Example& example) {
  Parts parts;
  parts.emplace_back(example.prompt.begin(), example.prompt.end());
  for (const TokenSpan part : example.responses) parts.emplace_back(part.begin(), part.end());
  return parts;
}

DataTest::DataTest() {
  Config defaults;
  settings_ = Must(DataSettings::Read(defaults.Section("data")));
  rules_ = {.responses = {settings_.response}, .vocabulary_size = kEnd + 1, .tokenizer = [this] {
              return LoadTokenizer();
            }};
}

absl::StatusOr<const Tokenizer*> DataTest::LoadTokenizer() {
  ++tokenizer_loads_;
  const std::string_view post_processor = adds_start_token_ ? kAddStartToken : "null";
  folder_.Write("model/tokenizer.json", absl::Substitute(kTokenizer, post_processor, ByteEntries(),
                                                         SpecialEntries(more_special_tokens_)));
  folder_.Write("model/tokenizer_config.json", tokenizer_config_);
  KEEL_ASSIGN_OR_RETURN(tokenizer_, Tokenizer::Load(folder_ / "model"));
  return tokenizer_.get();
}

absl::StatusOr<LoadedData> DataTest::Load(std::string_view contents) {
  return LoadData({folder_.Write("rows.jsonl", contents).string()}, settings_, rules_);
}

Parts DataTest::LoadOne(std::string_view contents) {
  const LoadedData data = Must(Load(contents));
  EXPECT_EQ(data.examples.size(), 1);
  return PartsOf(data.examples[0]);
}

absl::StatusOr<std::vector<OwnedExample>> DataTest::EncodeAll(std::string_view row) {
  const Json fields = Must(ParseJsonObject(row));
  findings_ = {};
  return RowEncoder(settings_, rules_)
      .Encode({.fields = fields,
               .all_text = all_text_,
               .in_order = [row] { return OrderedJson::parse(row); }},
              findings_);
}

absl::StatusOr<OwnedExample> DataTest::Encode(std::string_view row) {
  KEEL_ASSIGN_OR_RETURN(const std::vector<OwnedExample> examples, EncodeAll(row));
  EXPECT_EQ(examples.size(), 1);
  return examples.at(0);
}

std::string DataTest::Show(std::string_view row) {
  return absl::StrJoin(Must(EncodeAll(row)), " || ",
                       [&](std::string* out, const OwnedExample& one) { *out += Spell(one); });
}

std::string DataTest::Spell(const OwnedExample& owned) const {
  std::vector<std::string> sequences;
  owned.Visit([&](const Example& example) {
    for (size_t i = 0; i < example.responses.size(); ++i) {
      std::string& text = sequences.emplace_back(tokenizer_->Decode(example.prompt));
      bool open = false;
      for (size_t at = 0; at < example.responses[i].size(); ++at) {
        if (example.IsScored(i, at) != open) text += open ? "]" : "[";
        open = example.IsScored(i, at);
        text += tokenizer_->Decode(example.responses[i].subspan(at, 1));
      }
      if (open) text += "]";
    }
  });
  return absl::StrJoin(sequences, " | ");
}

}  // namespace keel
