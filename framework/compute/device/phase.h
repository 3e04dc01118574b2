// The named parts of a step, as profilers show them.
#pragma once

#include <cstdint>

#include <ATen/record_function.h>

namespace keel {

// It lasts until destruction, in libtorch's traces and in those of the device's own tools.
class Phase {
 public:
  struct Marker {
    void (*push)(const char* name) = nullptr;
    void (*pop)() = nullptr;
  };
  // For a device module, before main.
  static bool MarkWith(Marker marker) noexcept;

  // How many this process has begun. It stands still only while the host is blocked.
  static uint64_t Begun();

  explicit Phase(const char* name);
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase();

 private:
  at::RecordFunction record_{at::RecordScope::USER_SCOPE};
};

}  // namespace keel
