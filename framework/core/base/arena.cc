#include "framework/core/base/arena.h"

#include <sys/mman.h>

#include <cstdint>

namespace keel {
namespace {

constexpr size_t kGrowth = size_t{2} << 20;

size_t RoundUp(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

}  // namespace

Arena::Arena(size_t capacity) {
  capacity = RoundUp(capacity, kGrowth);
  void* base = mmap(nullptr, capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) return;
  base_ = static_cast<char*>(base);
  capacity_ = capacity;
  madvise(base_, capacity_, MADV_HUGEPAGE);
}

Arena::~Arena() {
  if (base_ != nullptr) munmap(base_, capacity_);
}

void* Arena::Allocate(size_t bytes) {
  if (bytes == 0 || bytes > capacity_) return nullptr;
  const size_t size = RoundUp(bytes, kAlignment);
  const std::scoped_lock lock(mutex_);
  size_t offset = top_;
  if (const auto fit = holes_by_size_.lower_bound({size, 0}); fit != holes_by_size_.end()) {
    const size_t hole_size = fit->first;
    offset = fit->second;
    RemoveHole(offset, hole_size);
    if (hole_size > size) AddHole(offset + size, hole_size - size);
  } else {
    const size_t needed = RoundUp(top_ + size, kGrowth);
    if (needed > capacity_) return nullptr;
    if (needed > usable_) {
      if (mprotect(base_ + usable_, needed - usable_, PROT_READ | PROT_WRITE) != 0) return nullptr;
      usable_ = needed;
    }
    top_ += size;
  }
  blocks_[offset] = size;
  return base_ + offset;
}

void Arena::Free(void* block) {
  const std::scoped_lock lock(mutex_);
  size_t begin = static_cast<char*>(block) - base_;
  size_t end = begin + blocks_.extract(begin).mapped();
  if (const auto after = holes_.find(end); after != holes_.end()) {
    end += after->second;
    RemoveHole(after->first, after->second);
  }
  if (auto before = holes_.lower_bound(begin); before != holes_.begin()) {
    const auto [offset, size] = *--before;
    if (offset + size == begin) {
      begin = offset;
      RemoveHole(offset, size);
    }
  }
  if (end == top_) {
    top_ = begin;
  } else {
    AddHole(begin, end - begin);
  }
}

bool Arena::Owns(const void* block) const {
  return reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(base_) < capacity_;
}

void Arena::AddHole(size_t offset, size_t size) {
  holes_[offset] = size;
  holes_by_size_.emplace(size, offset);
}

void Arena::RemoveHole(size_t offset, size_t size) {
  holes_.erase(offset);
  holes_by_size_.erase({size, offset});
}

}  // namespace keel
