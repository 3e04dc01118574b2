#include "tools/cli/tensor_memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include "framework/core/base/arena.h"

namespace keel {
namespace {

// Never destroyed, since tensors may outlive main.
Arena& TheArena() {
  static Arena* arena = [] {
    rlimit addresses{};
    getrlimit(RLIMIT_AS, &addresses);
    const size_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return new Arena(std::min<size_t>(2 * installed, addresses.rlim_cur / 2));
  }();
  return *arena;
}

void Free(void* block) { TheArena().Owns(block) ? TheArena().Free(block) : c10::free_cpu(block); }

class ArenaAllocator : public c10::Allocator {
 public:
  // If the arena cannot supply a block, libtorch's own allocator does, or reports the failure.
  c10::DataPtr allocate(size_t bytes) override {
    constexpr size_t kLarge = 16 << 10;
    void* block = bytes >= kLarge ? TheArena().Allocate(bytes) : nullptr;
    if (block == nullptr) block = c10::alloc_cpu(bytes);
    return {block, block, Free, c10::kCPU};
  }

  // oneDNN allocates through this.
  c10::DeleterFnPtr raw_deleter() const override { return Free; }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

}  // namespace

void UseArenaForTensors() {
  static ArenaAllocator allocator;
  c10::SetCPUAllocator(&allocator);
}

}  // namespace keel
