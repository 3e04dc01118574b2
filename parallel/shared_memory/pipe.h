// A queue of bytes from one rank to another, in memory that both have mapped.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "framework/core/base/range.h"

namespace keel {

// It has no lock, so a rank that is stopped or killed holds nothing up. Zeroed memory is an empty
// pipe.
class Pipe {
 public:
  // What is written takes whole units, so that any type of number lies aligned.
  static constexpr size_t kUnit = 64;

  static size_t Footprint(size_t capacity) { return sizeof(Ends) + capacity; }

  // `capacity` is a multiple of kUnit.
  Pipe(std::byte* memory, size_t capacity)
      : ends_(reinterpret_cast<Ends*>(memory)), ring_(memory + sizeof(Ends), capacity) {}

  // For the writer: the next free stretch, which may be empty, and how much of it was filled.
  std::span<std::byte> Room() const {
    return Stretch(ends_->written, ring_.size() - (ends_->written - ends_->read));
  }
  void Wrote(size_t bytes) const { ends_->written += InUnits(bytes); }

  // The same for the reader.
  std::span<std::byte> Unread() const { return Stretch(ends_->read, ends_->written - ends_->read); }
  void Read(size_t bytes) const { ends_->read += InUnits(bytes); }

 private:
  struct Ends {
    alignas(kUnit) std::atomic<uint64_t> written;
    alignas(kUnit) std::atomic<uint64_t> read;
  };

  static size_t InUnits(size_t bytes) { return DivideRoundingUp(bytes, kUnit) * kUnit; }

  // Short enough that the other end can work on one while this end works on the next.
  std::span<std::byte> Stretch(uint64_t position, size_t size) const {
    constexpr size_t kLongest = 128 << 10;
    const size_t offset = position % ring_.size();
    return ring_.subspan(offset, std::min({size, ring_.size() - offset, kLongest}));
  }

  Ends* ends_;
  std::span<std::byte> ring_;
};

}  // namespace keel
