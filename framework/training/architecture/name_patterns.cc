#include "framework/training/architecture/name_patterns.h"

#include <fnmatch.h>

#include <algorithm>

#include "framework/core/base/text.h"

namespace keel {
namespace {

std::string WhyNothingMatches(const std::string& pattern, const Model& model) {
  const auto matches = [&](const std::string& tried) {
    return std::ranges::any_of(model.parameters(), [&](const Parameter& parameter) {
      return MatchesPattern(tried, parameter.name);
    });
  };
  if (matches(pattern)) return ": all that it matches are frozen";
  if (model.tied() && MatchesPattern(pattern + "*", "lm_head.weight"))
    return ": the head is tied to " + model.head()->front()->name;
  for (const std::string& wider : {pattern + ".*", "*." + pattern, "*." + pattern + ".*"}) {
    if (matches(wider)) return absl::StrCat("; did you mean ", Quoted(wider), "?");
  }
  const std::vector<const Parameter*> trained = TrainedParameters(model);
  return absl::StrCat("; the names are like ", trained.front()->name, " and ",
                      trained[trained.size() / 2]->name);
}

}  // namespace

bool MatchesPattern(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

bool MatchesAnyPattern(const std::vector<std::string>& patterns, const std::string& name) {
  return std::ranges::any_of(patterns,
                             [&](const std::string& each) { return MatchesPattern(each, name); });
}

absl::Status CheckPatternsMatch(std::string_view key, const std::vector<std::string>& patterns,
                                const Model& model) {
  const std::vector<const Parameter*> trained = TrainedParameters(model);
  for (const std::string& pattern : patterns) {
    const auto matches = [&](const Parameter* each) { return MatchesPattern(pattern, each->name); };
    if (std::ranges::any_of(trained, matches)) continue;
    return InputError(key, " has ", Quoted(pattern), ", which matches no parameter",
                      WhyNothingMatches(pattern, model));
  }
  return absl::OkStatus();
}

std::vector<const Parameter*> TrainedParameters(const Model& model) {
  std::vector<const Parameter*> trained;
  for (const Parameter& parameter : model.parameters()) {
    if (!parameter.frozen) trained.push_back(&parameter);
  }
  return trained;
}

}  // namespace keel
