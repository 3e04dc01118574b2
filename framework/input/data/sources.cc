#include "framework/input/data/sources.h"

#include <string>
#include <system_error>

#include "framework/core/base/glob.h"
#include "framework/core/base/text.h"
#include "framework/input/hub/address.h"
#include "framework/input/hub/data_sets.h"

namespace keel {
namespace {

class LocalFiles : public NameTree {
 public:
  // A broken symlink counts as present, so that a glob does not silently skip a missing shard.
  bool Contains(const fs::path& path) const override {
    std::error_code ignored;
    return fs::symlink_status(path, ignored).type() != fs::file_type::not_found;
  }

  absl::StatusOr<std::vector<fs::path>> NamesIn(const fs::path& path) const override {
    const fs::path folder = path.empty() ? "." : path;
    std::vector<fs::path> names;
    if (!IsFolder(folder)) return names;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) return InputError("cannot list ", Printable(folder.string()), ": ", error.message());
    return names;
  }

  // Symlinks are not followed, because they could form a cycle.
  bool Descends(const fs::path& path) const override {
    std::error_code ignored;
    return IsFolder(path) && !fs::is_symlink(path, ignored);
  }
};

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
  KEEL_ASSIGN_OR_RETURN(std::vector<fs::path> files, ExpandGlob(source, LocalFiles()));
  if (files.empty()) return InputError("no file matches ", Printable(source.string()));
  for (const fs::path& file : files) KEEL_RETURN_IF_ERROR(RefuseFolderOrPipe(file));
  return files;
}

}  // namespace keel
