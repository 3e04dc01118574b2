// Cuts text into words, which no token crosses: the "pre_tokenizer" of tokenizer.json.
#pragma once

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

// Any number of Split and Digits steps and then at most one ByteLevel step, or one Metaspace step.
class PreTokenizer {
 public:
  struct Result {
    RewrittenText spaced;                 // The text, with the spaces that the model expects.
    std::vector<std::string_view> words;  // Parts of `spaced`, in order.
  };

  static absl::StatusOr<PreTokenizer> Read(const Json& stage);

  // `text` must be valid UTF-8. It is `first` if nothing, not even an added token, precedes it.
  absl::StatusOr<Result> Apply(std::string_view text, bool first) const;

  Letters letters() const { return letters_; }

 private:
  struct Split {
    Pattern pattern;
    Pattern::Pieces pieces;
  };

  // Which pieces get a space before them, if they have none.
  enum class Prefix { kNever, kFirst, kAlways };

  static absl::StatusOr<Split> ReadSplit(const Json& step);
  absl::Status ReadByteLevel(const Json& step);
  absl::Status ReadMetaspace(const Json& step);

  Result WriteSpaces(std::string_view text, const std::vector<std::string_view>& pieces,
                     bool first) const;

  std::vector<Split> splits_;
  Prefix prefix_ = Prefix::kNever;
  std::string space_ = " ";
  std::optional<Split> last_split_;  // After the spaces are written.
  Letters letters_ = Letters::kCharacters;
};

}  // namespace keel
