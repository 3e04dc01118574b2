// Memory for large blocks that come and go, step after step.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace keel {

// One range of addresses, handed out by best fit, whose pages are never given back. malloc either
// maps each large block afresh, so that every page faults, or lets small blocks that outlive a step
// break up the free space, so that the process grows. Any thread may call it.
class Arena {
 public:
  static constexpr size_t kAlignment = 256;

  // Reserves addresses, and no memory.
  explicit Arena(size_t capacity);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // Null if there is no room, or the system refuses the memory.
  void* Allocate(size_t bytes);
  void Free(void* block);
  bool Owns(const void* block) const;

 private:
  void AddHole(size_t offset, size_t size);
  void RemoveHole(size_t offset, size_t size);

  char* base_ = nullptr;
  size_t capacity_ = 0;

  std::mutex mutex_;
  size_t top_ = 0;                   // Nothing above is in use.
  size_t usable_ = 0;                // Nothing above has been made writable.
  std::map<size_t, size_t> blocks_;  // Offset to size.
  std::map<size_t, size_t> holes_;   // The same, below the top. No two touch.
  std::set<std::pair<size_t, size_t>> holes_by_size_;
};

}  // namespace keel
