#include "framework/core/base/partial_path.h"

#include <random>

#include <absl/strings/str_format.h>

namespace keel {

fs::path UniquePartialPath(const fs::path& path) {
  std::random_device random;
  return absl::StrFormat("%s.partial-%08x%08x", path.string(), random(), random());
}

}  // namespace keel
