// The [[optimizer.groups]] tables, which give some parameters their own learning rate and decay.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/core/config/config.h"
#include "framework/training/optimizer/optimizer.h"

namespace keel {

struct ParameterGroup {
  std::string key;  // The table's name, such as "optimizer.groups.0".
  std::vector<std::string> patterns;
  double lr_scale = 1;
  // Each group has its own instance of the config's optimizer, so that groups work with any.
  std::shared_ptr<Optimizer> optimizer;
};

// The config's optimizer must already have declared its options.
absl::StatusOr<std::vector<ParameterGroup>> ReadParameterGroups(Config& config);

// Returns an optimizer that gives each parameter to the first group that matches it, or to `rest`.
std::shared_ptr<Optimizer> WithGroups(std::shared_ptr<Optimizer> rest,
                                      const std::vector<ParameterGroup>& groups);

}  // namespace keel
