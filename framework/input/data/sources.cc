#include "framework/input/data/sources.h"

#include <fnmatch.h>

#include <algorithm>
#include <string>
#include <system_error>

#include "framework/core/base/text.h"
#include "framework/input/hub/address.h"
#include "framework/input/hub/data_sets.h"

namespace keel {
namespace {

// True of a broken link too: a glob must not pass over a missing shard in silence.
bool IsListed(const fs::path& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored).type() != fs::file_type::not_found;
}

bool IsLink(const fs::path& path) {
  std::error_code ignored;
  return fs::is_symlink(path, ignored);
}

// Adds the entries of `folder` that match `pattern`; for "**", the folder and those below it.
absl::Status AddMatches(const fs::path& folder, const fs::path& pattern,
                        std::vector<fs::path>& matches) {
  const fs::path listed = folder.empty() ? "." : folder;
  if (!IsFolder(listed)) return absl::OkStatus();
  const bool any_depth = pattern == "**";
  if (any_depth) matches.push_back(folder);
  std::error_code error;
  for (fs::directory_iterator entry(listed, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const fs::path name = entry->path().filename();
    if (fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD | FNM_NOESCAPE) != 0) continue;
    if (!any_depth) {
      matches.push_back(folder / name);
    } else if (!IsLink(folder / name)) {  // A link could lead in a circle.
      KEEL_RETURN_IF_ERROR(AddMatches(folder / name, pattern, matches));
    }
  }
  if (error) return InputError("cannot list ", Printable(listed.string()), ": ", error.message());
  return absl::OkStatus();
}

absl::StatusOr<std::vector<fs::path>> Expand(const fs::path& source) {
  std::vector<fs::path> paths = {fs::path()};
  bool is_glob = false;
  for (const fs::path& name : source) {
    const bool has_wildcards = name.native().find_first_of("*?[") != std::string::npos;
    std::vector<fs::path> longer;
    for (const fs::path& folder : paths) {
      if (has_wildcards && !IsListed(folder / name)) {
        is_glob = true;
        KEEL_RETURN_IF_ERROR(AddMatches(folder, name, longer));
      } else if (!is_glob || IsListed(folder / name)) {
        longer.push_back(folder / name);
      }
    }
    paths = std::move(longer);
  }
  return paths;
}

absl::Status RefuseFolderOrPipe(const fs::path& path) {
  const std::string shown = Printable(path.string());
  if (IsFolder(path)) {
    return InputError("cannot read ", shown, ": it is a folder; name its files with a glob, as in ",
                      Quoted((path / "*.jsonl").string()));
  }
  if (std::error_code ignored; fs::is_fifo(path, ignored)) {
    return InputError("cannot read ", shown,
                      ": it is a pipe, which can be read only once; save the rows to a file");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<fs::path>> FilesOf(const fs::path& source) {
  if (source.empty()) return InputError("the path of a data file is empty");
  if (IsHubUrl(source.native())) return FetchHubData(source.native());
  KEEL_ASSIGN_OR_RETURN(std::vector<fs::path> files, Expand(source));
  if (files.empty()) return InputError("no file matches ", Printable(source.string()));
  std::ranges::sort(files, {}, &fs::path::native);
  files.erase(std::ranges::unique(files).begin(), files.end());
  for (const fs::path& file : files) KEEL_RETURN_IF_ERROR(RefuseFolderOrPipe(file));
  return files;
}

}  // namespace keel
