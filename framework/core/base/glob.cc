#include "framework/core/base/glob.h"

#include <fnmatch.h>

#include <algorithm>

namespace keel {
namespace {

// Adds the entries of `folder` that match `pattern`; for "**", the folder and those below it.
absl::Status AddMatches(const fs::path& folder, const fs::path& pattern, const NameTree& tree,
                        std::vector<fs::path>& matches) {
  const bool any_depth = pattern == "**";
  if (any_depth && (folder.empty() || tree.Contains(folder))) matches.push_back(folder);
  KEEL_ASSIGN_OR_RETURN(const std::vector<fs::path> names, tree.NamesIn(folder));
  for (const fs::path& name : names) {
    if (fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD | FNM_NOESCAPE) != 0) continue;
    if (!any_depth) {
      matches.push_back(folder / name);
    } else if (tree.Descends(folder / name)) {
      KEEL_RETURN_IF_ERROR(AddMatches(folder / name, pattern, tree, matches));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<fs::path>> ExpandGlob(const fs::path& glob, const NameTree& tree) {
  std::vector<fs::path> paths = {fs::path()};
  bool is_glob = false;
  for (const fs::path& name : glob) {
    const bool has_wildcards = name.native().find_first_of("*?[") != std::string::npos;
    std::vector<fs::path> longer;
    for (const fs::path& folder : paths) {
      if (has_wildcards && !tree.Contains(folder / name)) {
        is_glob = true;
        KEEL_RETURN_IF_ERROR(AddMatches(folder, name, tree, longer));
      } else if (!is_glob || tree.Contains(folder / name)) {
        longer.push_back(folder / name);
      }
    }
    paths = std::move(longer);
  }
  std::ranges::sort(paths, {}, &fs::path::native);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  return paths;
}

}  // namespace keel
