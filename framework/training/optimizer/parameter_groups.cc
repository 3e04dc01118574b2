#include "framework/training/optimizer/parameter_groups.h"

#include <utility>

#include <nlohmann/json.hpp>

#include "framework/core/registry/named_module.h"
#include "framework/training/architecture/name_patterns.h"
#include "framework/training/optimizer/float_option.h"
#include "framework/training/optimizer/partitioned_optimizer.h"

namespace keel {

absl::StatusOr<std::vector<ParameterGroup>> ReadParameterGroups(Config& config) {
  // An empty value on the command line clears the file's groups, as it does any other list.
  if (Config probe = config; config.IsOverridden("optimizer.groups") &&
                             probe.Section("optimizer").Strings("groups", {}, "").empty() &&
                             probe.CheckValues().ok())
    config.Erase("optimizer.groups");
  Options optimizer = config.Section("optimizer");
  if (optimizer.Has("groups") && !optimizer.Has("groups.0"))
    optimizer.Refuse("groups", "must be tables that each start with [[optimizer.groups]]");
  const Json usual_decay = config.ResolvedJson("optimizer").value("weight_decay", Json());
  std::vector<ParameterGroup> groups;
  while (optimizer.Has(absl::StrCat("groups.", groups.size()))) {
    const std::string key = absl::StrCat("optimizer.groups.", groups.size());
    Options table = config.Section(key);
    ParameterGroup& group = groups.emplace_back();
    group.key = key;
    group.patterns = table.Strings("match", {}, "Patterns for the names of the group's parameters");
    if (group.patterns.empty()) table.Refuse("match", "needs at least one pattern");
    group.lr_scale = NonNegativeFloat(table, "lr_scale", 1, "A factor on the learning rate");
    Config own = config;
    if (usual_decay.is_number()) {
      const double decay =
          NonNegativeFloat(table, "weight_decay", usual_decay, "The group's own weight decay");
      KEEL_RETURN_IF_ERROR(own.Override("optimizer.weight_decay=" + Json(decay).dump()));
    }
    KEEL_ASSIGN_OR_RETURN(group.optimizer,
                          MakeNamed<Optimizer>(own.Section("optimizer"), "name", "adamw"));
  }
  return groups;
}

std::shared_ptr<Optimizer> WithGroups(std::shared_ptr<Optimizer> rest,
                                      const std::vector<ParameterGroup>& groups) {
  if (groups.empty()) return rest;
  std::vector<PartitionedOptimizer::Part> parts;
  for (const ParameterGroup& group : groups) {
    const auto takes = [patterns = group.patterns](const Parameter& parameter) {
      return MatchesAnyPattern(patterns, parameter.name);
    };
    parts.push_back({group.optimizer, takes, group.lr_scale, group.key + "/"});
  }
  parts.push_back({std::move(rest), [](const Parameter& /*parameter*/) { return true; }});
  return std::make_shared<PartitionedOptimizer>(std::move(parts));
}

}  // namespace keel
