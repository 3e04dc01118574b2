#include "framework/input/tokenizer/alphabet.h"

#include <algorithm>
#include <cstdint>

#include "framework/core/base/text.h"
#include "framework/input/tokenizer/byte_alphabet.h"
#include "framework/input/tokenizer/description.h"
#include "framework/input/tokenizer/unicode.h"

namespace keel {
namespace {

size_t SizeOfFirstLetter(std::string_view text, Letters letters) {
  const bool one_byte = letters == Letters::kBytes || static_cast<uint8_t>(text.front()) < 0x80;
  return one_byte ? 1 : FirstCharacter(text).size;
}

}  // namespace

std::optional<std::string> TextOf(std::string_view spelling, Letters letters) {
  return letters == Letters::kBytes ? SpeltBytes(spelling) : std::string(spelling);
}

absl::StatusOr<Alphabet> Alphabet::Read(const Json& model, const Vocabulary& vocabulary,
                                        Letters letters) {
  const bool byte_fallback = Field(model, "byte_fallback") == true;
  if (byte_fallback && letters == Letters::kBytes) return Unsupported("byte_fallback in ByteLevel");
  Alphabet alphabet;
  alphabet.letters_ = letters;
  alphabet.fuse_unknown_ = Field(model, "fuse_unk") == true;
  for (const auto& [spelling, id] : vocabulary) {
    if (const std::optional<uint8_t> byte = FallbackByte(spelling); byte && byte_fallback) {
      alphabet.fallback_[*byte] = id;
    }
    if (spelling.empty() || FirstCharacter(spelling).size != spelling.size()) continue;
    const std::string letter = TextOf(spelling, letters).value_or("");
    if (letter.size() == 1) alphabet.short_letters_[static_cast<uint8_t>(letter.front())] = id;
    if (letter.size() > 1) alphabet.long_letters_[letter] = id;
  }
  if (const Json& name = Field(model, "unk_token"); !name.is_null()) {
    if (const auto unknown = vocabulary.find(Text(name)); unknown != vocabulary.end()) {
      alphabet.unknown_ = unknown->second;
    } else if (!alphabet.SpellsEveryText()) {
      return InputError("the vocabulary lacks unk_token ", Quoted(Text(name)));
    }
  }
  return alphabet;
}

bool Alphabet::SpellsEveryText() const {
  for (size_t byte = 0; byte < short_letters_.size(); ++byte) {
    if (!short_letters_[byte] && !fallback_[byte]) return false;
  }
  return true;
}

bool Alphabet::HasFallback(std::string_view letter) const {
  return std::ranges::all_of(letter, [this](uint8_t byte) { return fallback_[byte].has_value(); });
}

std::optional<TokenId> Alphabet::Find(std::string_view letter) const {
  if (letter.size() == 1) return short_letters_[static_cast<uint8_t>(letter.front())];
  const auto found = long_letters_.find(letter);
  return found == long_letters_.end() ? std::nullopt : std::optional(found->second);
}

void Alphabet::Spell(std::string_view word, std::vector<Token>& tokens) const {
  size_t at = 0;
  // As in `tokenizers`, an unknown token is emitted after any byte-fallback tokens that follow it.
  bool unknown_pending = false;
  const auto write_unknown = [&] {
    if (unknown_pending && unknown_) tokens.push_back({.id = *unknown_, .end = at});
    unknown_pending = false;
  };
  while (at < word.size()) {
    const std::string_view letter = word.substr(at, SizeOfFirstLetter(word.substr(at), letters_));
    if (const std::optional<TokenId> id = Find(letter)) {
      write_unknown();
      tokens.push_back({.id = *id, .end = at + letter.size()});
    } else if (HasFallback(letter)) {
      for (size_t end = at; const uint8_t byte : letter) {
        tokens.push_back({.id = fallback_[byte].value_or(0), .end = ++end});
      }
    } else {
      if (!fuse_unknown_) write_unknown();
      unknown_pending = true;
    }
    at += letter.size();
  }
  write_unknown();
}

}  // namespace keel
