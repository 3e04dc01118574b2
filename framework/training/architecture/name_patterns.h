// Patterns that choose a model's parameters by name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/status.h"
#include "framework/training/architecture/model.h"

namespace keel {

// A pattern is a shell wildcard for a whole name, such as "model.layers.[0-3].*". `*` also matches
// dots.
bool MatchesPattern(const std::string& pattern, const std::string& name);
bool MatchesAnyPattern(const std::vector<std::string>& patterns, const std::string& name);

// Returns an error if one of the patterns matches no trained parameter. `key` is their option.
absl::Status CheckPatternsMatch(std::string_view key, const std::vector<std::string>& patterns,
                                const Model& model);

// Returns the parameters that are not frozen, in the model's order.
std::vector<const Parameter*> TrainedParameters(const Model& model);

}  // namespace keel
