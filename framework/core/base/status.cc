#include "framework/core/base/status.h"

#include <stdexcept>

namespace keel {

absl::Status WithContext(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

void internal::FailCheck(const char* condition, const char* file, int line) {
  throw std::logic_error(
      absl::StrCat("internal error: ", condition, " does not hold at ", file, ":", line));
}

}  // namespace keel
