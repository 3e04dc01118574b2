// Random numbers that are the same on every machine and standard library.
#pragma once

#include <cstdint>
#include <string_view>

namespace keel {

// A counter-based random stream. A seed and a label select the stream, and it can be read at any
// index. The generator is SplitMix64, and the label is mixed in with FNV-1a.
class RandomStream {
 public:
  RandomStream(uint64_t seed, std::string_view label) : key_(Mix(seed)) {
    for (const char c : label) key_ = (key_ ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    key_ = Mix(key_);
  }

  uint64_t Bits(uint64_t index) const { return Mix(key_ + (index + 1) * kIncrement); }

  // Returns a stream of its own for each index.
  RandomStream Branch(uint64_t index) const {
    RandomStream branch = *this;
    branch.key_ = Bits(index);
    return branch;
  }

  // Returns a number in (0, 1].
  double Uniform(uint64_t index) const {
    return static_cast<double>((Bits(index) >> 11) + 1) * 0x1p-53;
  }

  // The key and the constants let a device compute Bits for many indices at once.
  uint64_t key() const { return key_; }
  static constexpr uint64_t kIncrement = 0x9e3779b97f4a7c15;
  static constexpr uint64_t kFirstFactor = 0xbf58476d1ce4e5b9;
  static constexpr uint64_t kSecondFactor = 0x94d049bb133111eb;

 private:
  static uint64_t Mix(uint64_t x) {
    x = (x ^ (x >> 30)) * kFirstFactor;
    x = (x ^ (x >> 27)) * kSecondFactor;
    return x ^ (x >> 31);
  }

  uint64_t key_;
};

}  // namespace keel
