// A fingerprint of some bytes, for keys of caches and for checksums. It is not cryptographic.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace keel {

// XXH3, of 128 bits.
class Digest {
 public:
  static constexpr size_t kHexLength = 32;

  Digest();
  ~Digest();

  // The length counts too, so that "ab" then "c" differs from "a" then "bc".
  Digest& Add(std::string_view bytes);
  template <typename Item>
  Digest& AddItems(std::span<const Item> items) {
    return Add({reinterpret_cast<const char*>(items.data()), items.size_bytes()});
  }
  // The bytes alone, as other programs hash them.
  Digest& AddRaw(std::string_view bytes);

  std::string Hex() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace keel
