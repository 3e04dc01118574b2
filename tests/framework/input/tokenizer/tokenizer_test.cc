// The fixtures, with the ids that Hugging Face's `tokenizers` gives, come from make_expected.py.
#include "framework/input/tokenizer/tokenizer.h"

#include <algorithm>
#include <array>
#include <future>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "tests/support/host/testing.h"

namespace keel {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::IsEmpty;
using Ids = std::vector<TokenId>;

fs::path Fixture(const fs::path& name) { return "tests/data/tokenizer" / name; }

std::vector<std::string> Texts() { return Must(ReadJsonObject(Fixture("texts.json"))).at("texts"); }

std::string Repeated(std::string_view piece, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += piece;
  return text;
}

std::string RandomText(int seed) {
  std::mt19937 random(seed);
  constexpr std::array kPieces = {" ",  "  ", "\n", "the", "boat", "a", "e",      "\u0301",   "é",
                                  "船", "⛵", "12", ", ",  ".",    "<", "<0x41>", "<|start|>"};
  std::string text;
  for (size_t left = random() % 12; left > 0; --left) text += kPieces[random() % kPieces.size()];
  return text;
}

class EachTokenizer : public testing::TestWithParam<std::string> {
 protected:
  const std::unique_ptr<Tokenizer> tokenizer_ = Must(Tokenizer::Load(Fixture(GetParam())));
  const Json expected_ = Must(ReadJsonObject(Fixture(GetParam()) / "expected.json"));
};

INSTANTIATE_TEST_SUITE_P(Tokenizer, EachTokenizer,
                         testing::Values("like_gpt2", "like_smollm2", "like_llama3", "like_qwen",
                                         "like_tekken", "like_llama2", "like_mistral", "like_gemma",
                                         "with_added_tokens", "with_odd_splits",
                                         "with_split_metaspace", "with_unknown_characters",
                                         "with_string_splits"),
                         [](const auto& info) { return info.param; });

TEST_P(EachTokenizer, GivesTheIdsOfTokenizers) {
  const std::vector<std::string> texts = Texts();
  ASSERT_EQ(texts.size(), expected_.at("ids").size());
  for (size_t i = 0; i < texts.size(); ++i) {
    EXPECT_EQ(Must(tokenizer_->Encode(texts[i])), expected_.at("ids")[i].get<Ids>()) << texts[i];
  }
}

TEST_P(EachTokenizer, AContinuationGetsNoSpaceOfItsOwn) {
  for (const auto& [start, rest] : {std::pair{"the boat", " the boat"}, {"the boat", "\n12"}}) {
    Ids ids = Must(tokenizer_->Encode(start));
    const Ids more = Must(tokenizer_->EncodeAfter(ids, rest));
    ids.insert(ids.end(), more.begin(), more.end());
    EXPECT_EQ(tokenizer_->Decode(ids),
              tokenizer_->Decode(Must(tokenizer_->Encode(absl::StrCat(start, rest)))));
  }
}

TEST_P(EachTokenizer, EndsTokensWhereTokenizersDoes) {
  const std::vector<std::string> texts = Texts();
  for (size_t i = 0; i < texts.size(); ++i) {
    const Tokenizer::Located located = Must(tokenizer_->EncodeWithEnds(texts[i]));
    EXPECT_EQ(located.ids, expected_.at("ids")[i].get<Ids>());
    std::vector<size_t> ends = expected_.at("ends")[i];
    ASSERT_EQ(located.ends.size(), ends.size());
    for (size_t at = 0; at < ends.size(); ++at) {
      if (ends[at] == 0) ends[at] = located.ends[at];  // `tokenizers` does not settle this one.
    }
    EXPECT_EQ(located.ends, ends) << texts[i];
  }
}

TEST_P(EachTokenizer, KeepsEndsInOrderOnRandomText) {
  for (int seed = 0; seed < 200; ++seed) {
    const std::string text = RandomText(seed) + "<|end|>";
    const std::vector<size_t> ends = Must(tokenizer_->EncodeWithEnds(text)).ends;
    EXPECT_TRUE(std::ranges::is_sorted(ends)) << text;
    EXPECT_EQ(ends.back(), text.size()) << text;
  }
}

TEST_P(EachTokenizer, KnowsItsLeadingAndEndTokens) {
  EXPECT_THAT(tokenizer_->leading_tokens(), ElementsAreArray(expected_.at("leading").get<Ids>()));
  EXPECT_EQ(tokenizer_->end_token(), expected_.at("end").get<TokenId>());
}

TEST_P(EachTokenizer, ServesSeveralThreads) {
  const auto encode_all = [this, texts = Texts()] {
    std::vector<Ids> ids(texts.size());
    for (size_t i = 0; i < 10 * texts.size(); ++i) {
      ids[i % texts.size()] = Must(tokenizer_->Encode(texts[i % texts.size()]));
    }
    return ids;
  };
  std::vector<std::future<std::vector<Ids>>> threads(4);
  for (auto& thread : threads) thread = std::async(std::launch::async, encode_all);
  for (auto& thread : threads) EXPECT_EQ(thread.get(), expected_.at("ids").get<std::vector<Ids>>());
}

// A quadratic step would take minutes over any of these.
TEST(Tokenizer, EncodesVeryLongRuns) {
  for (const char* name : {"like_gpt2", "like_llama3", "like_mistral"}) {
    const auto tokenizer = Must(Tokenizer::Load(Fixture(name)));
    for (const char* piece : {"a", " ", " \n", "船"}) {
      const std::string text = absl::StrCat(" ", Repeated(piece, 100'000), "a");
      EXPECT_TRUE(tokenizer->Decode(Must(tokenizer->Encode(text))) == text) << name << piece;
    }
  }
}

TEST(Tokenizer, DecodesEachTokenToTheTextUpToItsEnd) {
  for (const char* name : {"like_gpt2", "like_tekken", "like_mistral", "like_gemma"}) {
    const auto tokenizer = Must(Tokenizer::Load(Fixture(name)));
    for (int seed = 0; seed < 200; ++seed) {
      const std::string text = " " + RandomText(seed);
      const auto [ids, ends] = Must(tokenizer->EncodeWithEnds(text));
      std::string decoded;
      for (size_t at = 0; at < ids.size(); ++at) {
        decoded += tokenizer->Decode({&ids[at], 1});
        ASSERT_EQ(decoded, text.substr(0, ends[at])) << name;
      }
      EXPECT_EQ(decoded, text) << name;
    }
  }
}

TEST(Tokenizer, GivesAPrependedSpaceNoWidthAndDecodesIt) {
  for (const char* name : {"like_llama2", "like_mistral", "with_split_metaspace"}) {
    const auto tokenizer = Must(Tokenizer::Load(Fixture(name)));
    const auto [ids, ends] = Must(tokenizer->EncodeWithEnds("\t<|end|>"));
    EXPECT_THAT(ends, ElementsAre(0, 1, 8)) << name;
    EXPECT_EQ(tokenizer->Decode(ids), " \t<|end|>") << name;
  }
}

TEST(Tokenizer, DecodesTheSpaceThatANormalisedAddedTokenTakes) {
  const auto tokenizer = Must(Tokenizer::Load(Fixture("like_llama2")));
  EXPECT_EQ(tokenizer->Decode(Must(tokenizer->Encode("a <tag>"))), " a <tag>");
}

TEST(Tokenizer, DecodesSpaceMarksInAddedTokensAndByMetaspace) {
  for (const char* name : {"like_gemma", "with_unknown_characters"}) {
    const auto tokenizer = Must(Tokenizer::Load(Fixture(name)));
    EXPECT_EQ(tokenizer->Decode(Must(tokenizer->Encode("a▁▁b c"))), "a  b c") << name;
  }
}

TEST(Tokenizer, OrdersAVeryLongRunOfMarks) {
  const auto tokenizer = Must(Tokenizer::Load(Fixture("with_added_tokens")));
  const Ids ids = Must(tokenizer->Encode(" q" + Repeated("\u0307\u0323", 100'000)));
  EXPECT_TRUE(tokenizer->Decode(ids) ==
              " q" + Repeated("\u0323", 100'000) + Repeated("\u0307", 100'000));
}

TEST(Tokenizer, DecodesToTheOriginalText) {
  const auto tokenizer = Must(Tokenizer::Load(Fixture("like_llama3")));
  const Json ids = Must(ReadJsonObject(Fixture("like_llama3/expected.json"))).at("ids");
  const std::vector<std::string> texts = Texts();
  for (size_t i = 0; i < texts.size(); ++i)
    EXPECT_EQ(tokenizer->Decode(ids[i].get<Ids>()), texts[i]);
  EXPECT_EQ(tokenizer->Decode(Ids{-1, 1, 1'000'000}), "<|end|>");
}

TEST(Tokenizer, RefusesBrokenUtf8) {
  const auto tokenizer = Must(Tokenizer::Load(Fixture("like_gpt2")));
  for (const char* text : {"ab\xFF", "ab\xC3", "ab\xC0\x80", "ab\xED\xA0\x80"}) {
    EXPECT_THAT(tokenizer->Encode(text), IsRefused("UTF-8 at byte 3"));
  }
}

class EditedTokenizer : public testing::Test {
 protected:
  // Loads the fixture with the value at the JSON pointer `place` replaced.
  absl::StatusOr<std::unique_ptr<Tokenizer>> LoadWith(const std::string& place, const Json& value) {
    Json file = original_;
    file[Json::json_pointer(place)] = value;
    folder_.Write("tokenizer.json", file.dump());
    return Tokenizer::Load(folder_.path());
  }
  absl::StatusOr<std::unique_ptr<Tokenizer>> Load() { return LoadWith("", original_); }

  const Json original_ = Must(ReadJsonObject(Fixture("like_llama3/tokenizer.json")));
  const TestFolder folder_;
};

TEST_F(EditedTokenizer, AddsTheTokensThatOnlyOtherFilesNameAndThenTheNewOnes) {
  const auto next = static_cast<TokenId>(original_["model"]["vocab"].size());
  Must(Load());
  folder_.Write("added_tokens.json", R"({"<older>": 9001})");
  EXPECT_THAT(Must(Must(Load())->Encode("<older>")), ElementsAre(next));
  folder_.Write("tokenizer_config.json", R"({"additional_special_tokens": ["<c>"],
      "added_tokens_decoder": {"10000": {"content": "<b>", "rstrip": true},
                               "9000": {"content": "<a>"}}})");
  EXPECT_THAT(Must(Must(Tokenizer::Load(folder_.path(), {"<d>", "<a>"}))->Encode("<a><b> <c><d>")),
              ElementsAre(next, next + 1, next + 2, next + 3));
}

TEST_F(EditedTokenizer, RefusesOtherFeaturesByName) {
  const std::string split = "/pre_tokenizer/pretokenizers/0";
  const std::vector<std::tuple<std::string, Json, std::string>> edits = {
      {"/model/type", "Unigram", "Unigram"},
      {"/model/byte_fallback", true, "byte_fallback"},
      {"/model/dropout", 0.1, "dropout"},
      {"/model/end_of_word_suffix", "</w>", "end_of_word_suffix"},
      {"/normalizer/type", "NFKC", "NFKC"},
      {split + "/type", "Metaspace", "Metaspace among other steps"},
      {"/pre_tokenizer", nullptr, "ByteLevel without the same pre_tokenizer"},
      {"/normalizer", R"({"type": "Replace", "pattern": {"Regex": " +"}})"_json, "Regex"},
      {"/normalizer", R"({"type": "Replace", "pattern": {"String": ""}, "content": "a"})"_json,
       "empty"},
      {"/pre_tokenizer",
       R"({"type": "Metaspace", "replacement": "_", "prepend_scheme": "last"})"_json, "last"},
      {"/decoder/type", "WordPiece", "WordPiece"},
      {split + "/type", "Whitespace", "Whitespace"},
      {split + "/pattern", R"({"String": ""})"_json, "empty String"},
      {split + "/behavior", "MergedWithNext", "MergedWithNext"},
      {split + "/type", "ByteLevel", "after ByteLevel"},
      {split + "/behavior", "Contiguous", "Contiguous"},
      {split + "/pattern/Regex", R"(\w+)", R"(\w)"},
      {split + "/pattern/Regex", "[a-z&&[^b]]", "&&"},
      {split + "/pattern/Regex", "a{1,3}+", "}+"},
      {split + "/pattern/Regex", "(?m:.)", "(?m:"},
      {"/post_processor/type", "BertProcessing", "BertProcessing"},
      {"/added_tokens/0/single_word", true, "single_word"}};
  for (const auto& [place, value, name] : edits) {
    EXPECT_THAT(LoadWith(place, value), IsRefused("tokenizer.json", name, "not supported"));
  }
}

TEST_F(EditedTokenizer, RefusesAMalformedFile) {
  EXPECT_THAT(Tokenizer::Load(folder_.path()), IsRefused("cannot read", "tokenizer.json"));
  const std::vector<std::tuple<std::string, Json, std::string>> edits = {
      {"", 3, "expected a JSON object"},
      {"/model", nullptr, "model is malformed"},
      {"/model/vocab", Json::array(), "model is malformed"},
      {"/model/vocab/a", -1, "-1 is not a token id"},
      {"/model/vocab/a", 1ULL << 32, "4294967296 is not a token id"},
      {"/model/vocab/a", 0, "two tokens have the id 0"},
      {"/model/merges/2", "a b c", "merge 3 is not a pair"},
      {"/model/merges/2", "z z", "the vocabulary lacks"},
      {"/model/merges/2", 7, "model is malformed"},
      {"/pre_tokenizer", R"({"type": "Metaspace", "replacement": ""})"_json, "one character"},
      {"/normalizer", "NFC", "normalizer is malformed"},
      {"/pre_tokenizer/pretokenizers/0/pattern/Regex", "(a", "cannot read the pattern"},
      {"/pre_tokenizer/pretokenizers/0/pattern/Regex", "a\\", "cannot read the pattern"},
      {"/post_processor/processors/1/special_tokens", Json::object(), "has no ids"},
      {"/added_tokens/0/content", 1, "added_tokens is malformed"}};
  for (const auto& [place, value, problem] : edits) {
    EXPECT_THAT(LoadWith(place, value), IsRefused("tokenizer.json", problem));
  }
}

TEST_F(EditedTokenizer, PrefersTheEndTokenOfTheConfig) {
  EXPECT_EQ(Must(Load())->end_token(), std::nullopt);
  folder_.Write("special_tokens_map.json", R"({"eos_token": "<|start|>"})");
  folder_.Write("tokenizer_config.json", R"({"eos_token": null})");
  EXPECT_EQ(Must(Load())->end_token(), 0);
  folder_.Write("tokenizer_config.json", R"({"eos_token": {"content": "<|end|>"}})");
  EXPECT_EQ(Must(Load())->end_token(), 1);
}

TEST_F(EditedTokenizer, RefusesAWrongEndToken) {
  folder_.Write("tokenizer_config.json", R"({"eos_token": "</s>"})");
  EXPECT_THAT(Load(), IsRefused("tokenizer_config.json", "</s>"));
  folder_.Write("tokenizer_config.json", R"({"eos_token": 2})");
  EXPECT_THAT(Load(), IsRefused("tokenizer_config.json", "must be a string"));
}

TEST_F(EditedTokenizer, DisregardsAddBosToken) {
  folder_.Write("tokenizer_config.json", R"({"add_bos_token": false, "bos_token": "<|start|>"})");
  EXPECT_THAT(Must(Load())->leading_tokens(), ElementsAre(0));
  folder_.Write("tokenizer_config.json", R"({"add_bos_token": true, "bos_token": "<|start|>"})");
  EXPECT_THAT(Must(LoadWith("/post_processor", nullptr))->leading_tokens(), IsEmpty());
}

}  // namespace
}  // namespace keel
