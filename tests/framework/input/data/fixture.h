// What the tests of the loader share.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "framework/input/data/load.h"
#include "framework/input/data/owned_example.h"
#include "tests/support/host/testing.h"

namespace keel {

// The test tokenizer gives each byte its own value as its id, so 'a' is the id of "a". It has one
// merge and two special tokens.
inline constexpr TokenId kSpaceB = 256;  // " b"
inline constexpr TokenId kStart = 257;   // "<s>"
inline constexpr TokenId kEnd = 258;     // "</s>"

using Parts = std::vector<std::vector<TokenId>>;

// The prompt, then each response.
Parts PartsOf(const Example& example);

// Loads prompts with one response, for a model that has the test tokenizer's 259 ids.
class DataTest : public testing::Test {
 protected:
  DataTest();

  absl::StatusOr<const Tokenizer*> LoadTokenizer();
  void ExpectPairs() { rules_.responses = {settings_.chosen, settings_.rejected}; }

  // Loads a file rows.jsonl with these contents.
  absl::StatusOr<LoadedData> Load(std::string_view contents);
  // The same for a file of exactly one usable row.
  Parts LoadOne(std::string_view contents);

  // Encodes one JSON object, with no file and no limit on its length.
  absl::StatusOr<OwnedExample> Encode(std::string_view row);
  // The same for a row that may give any number of examples.
  absl::StatusOr<std::vector<OwnedExample>> EncodeAll(std::string_view row);
  // The text of its sequences with " | " between them, and each run of scored tokens in brackets.
  // Examples have " || " between them.
  std::string Show(std::string_view row);

  std::string Spell(const OwnedExample& example) const;

  TestFolder folder_;
  DataSettings settings_;
  RowRules rules_;
  RowFindings findings_;   // Of the last row that was encoded.
  bool all_text_ = false;  // For Encode and Show.

  // Read when the tokenizer is loaded.
  bool adds_start_token_ = true;
  std::string tokenizer_config_ = R"({"eos_token": "</s>"})";
  std::vector<std::string> more_special_tokens_;  // With the ids that follow kEnd.
  std::atomic<int> tokenizer_loads_ = 0;

 private:
  std::unique_ptr<Tokenizer> tokenizer_;
};

}  // namespace keel
