// The "decoder" of tokenizer.json, which turns a token's spelling into the bytes that it stands
// for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/json.h"
#include "framework/core/base/status.h"
#include "framework/input/tokenizer/alphabet.h"
#include "framework/input/tokenizer/description.h"

namespace keel {

// A token decodes to the same bytes wherever it is. Unlike in `tokenizers`, a Strip or Metaspace
// step therefore does not remove the space at the start of a text.
class Decoder {
 public:
  static absl::StatusOr<Decoder> Read(const Json& stage, Letters letters);

  std::string BytesOf(std::string_view spelling) const;
  std::string BytesOfAdded(std::string_view content) const;

 private:
  absl::Status ReadStep(const Json& step);

  Letters letters_ = Letters::kBytes;
  std::vector<Replacement> replacements_;
  bool byte_fallback_ = false;
};

}  // namespace keel
