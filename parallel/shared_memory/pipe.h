// A ring buffer of bytes from one rank to another, in memory that both have mapped.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "framework/core/base/range.h"

namespace keel {

// A pipe has one writer and one reader. It is lock-free, so a rank that is stopped or killed cannot
// leave a lock held. Zeroed memory is a valid empty pipe.
class Pipe {
 public:
  // Every write is padded to a multiple of this many bytes, so that data of any dtype is aligned.
  static constexpr size_t kUnit = 64;

  static size_t Footprint(size_t capacity) { return sizeof(Ends) + capacity; }

  // `memory` must have Footprint(capacity) bytes, and `capacity` must be a multiple of kUnit.
  Pipe(std::byte* memory, size_t capacity)
      : ends_(reinterpret_cast<Ends*>(memory)), ring_(memory + sizeof(Ends), capacity) {}

  // The writer fills a prefix of Writable(), which may be empty, and passes its size to Wrote.
  std::span<std::byte> Writable() const {
    return SpanAt(ends_->written, ring_.size() - (ends_->written - ends_->read));
  }
  void Wrote(size_t bytes) const { ends_->written += InUnits(bytes); }

  // The reader consumes a prefix of Unread(), which may be empty, and passes its size to Read.
  std::span<std::byte> Unread() const { return SpanAt(ends_->read, ends_->written - ends_->read); }
  void Read(size_t bytes) const { ends_->read += InUnits(bytes); }

 private:
  struct Ends {
    alignas(kUnit) std::atomic<uint64_t> written;
    alignas(kUnit) std::atomic<uint64_t> read;
  };

  static size_t InUnits(size_t bytes) { return DivideRoundingUp(bytes, kUnit) * kUnit; }

  // A span's length is capped, so that the other rank can work on one span while this rank works on
  // the next.
  std::span<std::byte> SpanAt(uint64_t position, size_t size) const {
    constexpr size_t kLongest = 128 << 10;
    const size_t offset = position % ring_.size();
    return ring_.subspan(offset, std::min({size, ring_.size() - offset, kLongest}));
  }

  Ends* ends_;
  std::span<std::byte> ring_;
};

}  // namespace keel
