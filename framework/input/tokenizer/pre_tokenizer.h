// The "pre_tokenizer" of tokenizer.json, which splits text into words. No token spans two words.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/json.h"
#include "framework/core/base/status.h"
#include "framework/input/tokenizer/alphabet.h"
#include "framework/input/tokenizer/pattern.h"
#include "framework/input/tokenizer/rewritten_text.h"

namespace keel {

// What comes directly before a text, which decides whether a space is put in front of it.
enum class Preceded : uint8_t { kByNothing, kByAddedToken, kByText };

// Supports any number of Split and Digits steps followed by at most one ByteLevel step, or else a
// single Metaspace step.
class PreTokenizer {
 public:
  struct Result {
    RewrittenText spaced;                 // The text, with the spaces that the model expects.
    std::vector<std::string_view> words;  // Views into `spaced`, in order.
  };

  static absl::StatusOr<PreTokenizer> Read(const Json& stage);

  // `text` must be valid UTF-8.
  absl::StatusOr<Result> Apply(std::string_view text, Preceded preceded) const;

  Letters letters() const { return letters_; }

 private:
  struct Split {
    Pattern pattern;
    Pattern::Pieces pieces;
  };

  // Selects which pieces get a leading space if they do not already have one.
  enum class Prefix { kNever, kFirst, kAlways };

  static absl::StatusOr<Split> ReadSplit(const Json& step);
  absl::Status ReadByteLevel(const Json& step);
  absl::Status ReadMetaspace(const Json& step);

  Result WriteSpaces(std::string_view text, const std::vector<std::string_view>& pieces,
                     Preceded preceded) const;

  std::vector<Split> splits_;
  Prefix prefix_ = Prefix::kNever;
  std::string space_ = " ";
  std::optional<Split> last_split_;  // This split runs after WriteSpaces.
  Letters letters_ = Letters::kCharacters;
};

}  // namespace keel
