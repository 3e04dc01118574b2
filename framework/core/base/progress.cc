#include "framework/core/base/progress.h"

#include <absl/strings/str_cat.h>

namespace keel {

void TaskProgress::Show(double fraction, std::string_view details) {
  if (Clock::now() < due_) return;
  due_ = Clock::now() + pause_;
  const std::string state = absl::StrCat(static_cast<int>(fraction * 100), "%, ", details);
  if (line_.on_terminal()) {
    line_.Show(label_, fraction, state);
  } else {
    line_.Print(absl::StrCat(label_, ": ", state));
  }
}

}  // namespace keel
