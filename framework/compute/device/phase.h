// Labels the parts of a training step for profilers.
#pragma once

#include <cstdint>

#include <ATen/record_function.h>

namespace keel {

// Marks a named range from its construction to its destruction. The range appears in libtorch's
// traces and in the device's own profiler, for example as an NVTX range.
class Phase {
 public:
  struct Marker {
    void (*push)(const char* name) = nullptr;
    void (*pop)() = nullptr;
  };
  // Installs the functions that open and close a range in the device's profiler. A device module
  // calls this during static initialisation.
  static bool MarkWith(Marker marker) noexcept;

  // Returns how many phases this process has begun. The count stops rising only while the host is
  // blocked, so it serves as a sign of progress.
  static uint64_t Begun();

  explicit Phase(const char* name);
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase();

 private:
  at::RecordFunction record_{at::RecordScope::USER_SCOPE};
};

}  // namespace keel
