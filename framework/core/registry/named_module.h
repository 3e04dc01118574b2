// Makes the module that a key of the config names.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "framework/core/registry/registry.h"

namespace keel {

// Makes the module that `key` names. It reads its own options from the same section.
template <typename Base>
absl::StatusOr<std::unique_ptr<Base>> MakeNamed(Options options, std::string_view key,
                                                std::string_view fallback) {
  const std::string name = options.String(key, fallback, absl::StrCat("The ", Base::kKind));
  return Registry<Base>::Make(name, options);
}

}  // namespace keel
