// A fingerprint of some bytes, for cache keys and checksums. It is not cryptographic.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace keel {

// Computes a 128-bit XXH3 hash incrementally.
class Digest {
 public:
  static constexpr size_t kHexLength = 32;

  Digest();
  ~Digest();

  // Hashes the length as well as the bytes, so that "ab" then "c" differs from "a" then "bc".
  Digest& Add(std::string_view bytes);
  template <typename Item>
  Digest& AddItems(std::span<const Item> items) {
    return Add({reinterpret_cast<const char*>(items.data()), items.size_bytes()});
  }
  // Hashes the bytes without their length, so that the result matches tools such as xxhsum.
  Digest& AddRaw(std::string_view bytes);

  std::string Hex() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace keel
