// From the spelling of a token to the bytes that it stands for: the "decoder" of tokenizer.json.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/json.h"
#include "framework/core/base/status.h"
#include "framework/input/tokenizer/alphabet.h"
#include "framework/input/tokenizer/description.h"

namespace keel {

// A token stands for the same bytes wherever it is, so the space that a Strip or Metaspace step
// takes from the start of a text stays.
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
