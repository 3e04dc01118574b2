// Constructs the module that a config key names.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/ascii.h>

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

// Checks one of the names that `section`.name lists. Each names a member of a sum, and its table.
inline absl::Status CheckMemberName(std::string_view section, const std::string& name,
                                    const std::vector<std::string>& names) {
  const auto plain = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  if (!name.empty() && std::ranges::all_of(name, plain) && name != "name" &&
      std::ranges::count(names, name) == 1)
    return absl::OkStatus();
  return InputError(section, ".name cannot list ", Quoted(name),
                    ": each member needs a word of its own. Its table, [", section,
                    ".WORD], may give the name of its ", section);
}

}  // namespace keel
