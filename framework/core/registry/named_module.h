// Constructs the module that a config key names.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "framework/core/registry/registry.h"

namespace keel {

// Declares the option `key`, with the default `fallback`, and constructs the module of that name.
// The module reads its own options from the same section.
template <typename Base>
absl::StatusOr<std::unique_ptr<Base>> MakeNamed(Options options, std::string_view key,
                                                std::string_view fallback) {
  const std::string name =
      options.String(key, fallback, absl::StrCat("The name of the ", Base::kKind, " to use"));
  return Registry<Base>::Make(name, options);
}

}  // namespace keel
