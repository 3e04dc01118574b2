// The memory that the ranks of one group share.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>

#include "framework/compute/collectives/backend.h"
#include "parallel/shared_memory/pipe.h"

namespace keel {

// Between two ranks, collectives have one order and messages another, so each has its own pipes.
enum class Channel : uint8_t { kCollectives, kMessages };

// Only this user can map it, and the system frees it when the last rank has gone, in whatever way.
class SharedSegment {
 public:
  static constexpr int kChannels = 2;

  // All ranks call this together. It throws if a rank is missing, or the system refuses.
  SharedSegment(const Rendezvous& rendezvous, const std::string& group_name, int rank, int size);
  SharedSegment(const SharedSegment&) = delete;
  SharedSegment& operator=(const SharedSegment&) = delete;
  ~SharedSegment();

  Pipe PipeOf(Channel channel, int from, int to) const;

  bool HasLeft(int rank) const;

  // Ends that rank's sleep, or else its next one.
  void Wake(int rank) const;
  void Sleep(std::chrono::milliseconds at_most) const;

 private:
  struct RankHeader;

  RankHeader& RankHeaderOf(int rank) const;
  size_t Bytes() const;
  int Create();
  void Attach(int id);

  int rank_;
  int size_;
  size_t pipe_capacity_;
  std::unique_ptr<std::byte, int (*)(const void*)> memory_;
};

}  // namespace keel
