// A client for the files of one repository on the hub.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/input/hub/address.h"
#include "framework/input/hub/file_tree.h"
#include "framework/input/hub/http.h"
#include "framework/input/hub/settings.h"

namespace keel {

// `commit` and `etag` are safe to use as file names.
struct RemoteFile {
  std::string name;
  std::string commit;
  std::string etag;             // Identifies the file's contents.
  std::optional<int64_t> size;  // A mirror may not state it.
};

struct FileLookup {
  std::optional<RemoteFile> file;
  // Whether the hub itself said that there is no such file. A bare 404 may come from a proxy.
  bool surely_absent = false;
};

// Each call retries transient failures.
class RemoteRepository {
 public:
  RemoteRepository(const HubSettings& settings, Repository repository);

  // Returns the commit that the repository's revision currently points to.
  absl::StatusOr<std::string> Commit();

  absl::StatusOr<FileTree> Tree(std::string_view commit);

  // Returns the metadata of a file. A file that is not found is not an error.
  absl::StatusOr<FileLookup> Find(std::string_view revision, std::string_view name);

  // Downloads `file`, resuming from what `destination` holds. Success means that the whole file is
  // on disk.
  absl::Status Download(const RemoteFile& file, const fs::path& destination);

 private:
  bool is_model() const { return repository_.kind == RepositoryKind::kModel; }
  std::string FileUrl(std::string_view revision, std::string_view name) const;
  std::string ApiUrl(std::string_view route) const;
  absl::StatusOr<std::string> GetText(const std::string& url, std::string_view what);

  // Returns the error for the last response, which failed to provide `what` at `revision`.
  absl::Status Failure(std::string_view what, std::string_view revision) const;

  Repository repository_;
  std::string endpoint_;
  std::string_view access_remedy_;
  HttpClient http_;
};

}  // namespace keel
