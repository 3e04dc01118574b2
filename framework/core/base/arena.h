// An allocator for large blocks that are allocated and freed again in every step.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace keel {

// Hands out blocks by best fit from one range of addresses, and never returns pages to the system.
// malloc does worse on this pattern: it either maps each large block afresh, so that every page
// faults, or lets small blocks that outlive a step fragment the free space, so that the process
// grows. All methods are thread-safe.
class Arena {
 public:
  static constexpr size_t kAlignment = 256;

  // Reserves `capacity` bytes of address space. Memory is committed only as blocks need it.
  explicit Arena(size_t capacity);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // Returns null if `bytes` is 0, the arena is full, or the system refuses the memory.
  void* Allocate(size_t bytes);
  // `block` must have come from Allocate.
  void Free(void* block);
  bool Owns(const void* block) const;

 private:
  void AddHole(size_t offset, size_t size);
  void RemoveHole(size_t offset, size_t size);

  char* base_ = nullptr;
  size_t capacity_ = 0;

  std::mutex mutex_;
  size_t top_ = 0;                   // Nothing past this offset is in use.
  size_t usable_ = 0;                // Nothing past this offset is writable yet.
  std::map<size_t, size_t> blocks_;  // Blocks in use: offset to size.
  std::map<size_t, size_t> holes_;   // Free ranges below top_; never adjacent.
  std::set<std::pair<size_t, size_t>> holes_by_size_;
};

}  // namespace keel
