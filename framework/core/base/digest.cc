#include "framework/core/base/digest.h"

#include <cstdint>

#include <absl/strings/str_format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace keel {

struct Digest::State {
  XXH3_state_t hash;
};

Digest::Digest() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->hash); }

Digest::~Digest() = default;

Digest& Digest::Add(std::string_view bytes) {
  const uint64_t size = bytes.size();
  XXH3_128bits_update(&state_->hash, &size, sizeof(size));
  return AddRaw(bytes);
}

Digest& Digest::AddRaw(std::string_view bytes) {
  XXH3_128bits_update(&state_->hash, bytes.data(), bytes.size());
  return *this;
}

std::string Digest::Hex() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->hash);
  return absl::StrFormat("%016x%016x", hash.high64, hash.low64);
}

}  // namespace keel
