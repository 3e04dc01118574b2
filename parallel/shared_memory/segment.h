// The memory that the ranks of one group share.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>

#include "framework/compute/collectives/backend.h"
#include "parallel/shared_memory/pipe.h"

namespace keel {

// Two ranks order their collectives and their point-to-point messages independently, so each of the
// two kinds has its own pipes.
enum class Channel : uint8_t { kCollectives, kMessages };

// A System V shared memory segment that holds the pipes of a group. Only the current user can map
// it. The system frees it when the last rank has gone, even if the ranks were killed.
class SharedSegment {
 public:
  static constexpr int kChannels = 2;

  // All ranks of the group must call this together. It throws if rank 0, which creates the segment,
  // cannot be reached, or if the system refuses to provide shared memory.
  SharedSegment(const Rendezvous& rendezvous, const std::string& group_name, int rank, int size);
  SharedSegment(const SharedSegment&) = delete;
  SharedSegment& operator=(const SharedSegment&) = delete;
  ~SharedSegment();

  Pipe PipeOf(Channel channel, int from, int to) const;

  // Returns whether that rank has destroyed its SharedSegment.
  bool HasLeft(int rank) const;

  // Wakes `rank` from Sleep. If it is not asleep, its next Sleep returns at once.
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
