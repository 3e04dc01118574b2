#include "framework/input/tokenizer/decoder.h"

#include <cstdint>
#include <optional>

#include <absl/strings/str_replace.h>

#include "framework/input/tokenizer/byte_alphabet.h"

namespace keel {

absl::StatusOr<Decoder> Decoder::Read(const Json& stage, Letters letters) {
  Decoder decoder;
  decoder.letters_ = letters;
  for (const Json* step : StepsOf(stage, "decoders")) KEEL_RETURN_IF_ERROR(decoder.ReadStep(*step));
  return decoder;
}

absl::Status Decoder::ReadStep(const Json& step) {
  const std::string& type = Text(step.at("type"));
  if (letters_ == Letters::kBytes) {
    return type == "ByteLevel" ? absl::OkStatus() : Unsupported(type + " for byte-level tokens");
  }
  if (type == "Replace") {
    KEEL_ASSIGN_OR_RETURN(replacements_.emplace_back(), ReadReplacement(step));
  } else if (type == "Metaspace") {
    replacements_.push_back({.pattern = Text(step.at("replacement")), .content = " "});
  } else if (type == "ByteFallback") {
    byte_fallback_ = true;
  } else if (type == "Strip") {
    const bool first_space = step.at("content") == " " && step.at("stop") == 0;
    if (!first_space) return Unsupported("Strip of anything but leading spaces");
  } else if (type != "Fuse") {
    return Unsupported(type == "ByteLevel" ? "ByteLevel without the same pre_tokenizer" : type);
  }
  return absl::OkStatus();
}

std::string Decoder::BytesOf(std::string_view spelling) const {
  if (const std::optional<uint8_t> byte = FallbackByte(spelling); byte && byte_fallback_) {
    return {static_cast<char>(*byte)};
  }
  std::string bytes = TextOf(spelling, letters_).value_or(std::string(spelling));
  for (const auto& [pattern, content] : replacements_) {
    absl::StrReplaceAll({{pattern, content}}, &bytes);
  }
  return bytes;
}

// An added token is written as plain text, never in the byte-level alphabet.
std::string Decoder::BytesOfAdded(std::string_view content) const {
  return letters_ == Letters::kBytes ? std::string(content) : BytesOf(content);
}

}  // namespace keel
