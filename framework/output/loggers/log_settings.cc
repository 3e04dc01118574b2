#include "framework/output/loggers/log_settings.h"

#include <algorithm>

#include "framework/core/registry/registry.h"

namespace keel {

absl::StatusOr<LogSettings> LogSettings::Read(Options log) {
  LogSettings settings;
  settings.every = log.Int("every", 1, {.min = 1},
                           "Log metrics every this many steps. The last step and every evaluated "
                           "step are always logged");
  const std::vector<std::string> names =
      log.Strings("to", {"console", "jsonl"},
                  "The loggers that receive the metrics; `keel list logger` shows the choices");
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1) log.Refuse("to", "names a logger twice");
    KEEL_ASSIGN_OR_RETURN(settings.loggers.emplace_back(), Registry<Logger>::Make(name, log));
  }
  return settings;
}

}  // namespace keel
