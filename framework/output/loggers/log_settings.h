// The [log] section.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "framework/core/config/options.h"
#include "framework/output/loggers/logger.h"

namespace keel {

struct LogSettings {
  static absl::StatusOr<LogSettings> Read(Options log);

  int64_t every = 0;
  std::vector<std::shared_ptr<Logger>> loggers;
};

}  // namespace keel
