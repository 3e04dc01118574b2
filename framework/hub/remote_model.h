// One model's files on the hub.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "framework/base/files.h"
#include "framework/base/status.h"
#include "framework/hub/http.h"
#include "framework/hub/settings.h"

namespace keel {

// `commit` and `etag` are safe to use as file names.
struct RemoteFile {
  std::string name;
  std::string commit;
  std::string etag;  // Names the contents.
  int64_t size = 0;
};

class RemoteModel {
 public:
  RemoteModel(const HubSettings& settings, std::string_view id);

  // Gives nothing if the model lacks the file. `revision` is a branch or a commit.
  absl::StatusOr<std::optional<RemoteFile>> Find(std::string_view revision, std::string_view name);

  // Succeeds once the whole file is on the disk.
  absl::Status Download(const RemoteFile& file, const fs::path& destination);

 private:
  std::string UrlOf(std::string_view revision, std::string_view name) const;

  // Errors for the last response: the server's fault, and a model that the user cannot have.
  absl::Status Failure(std::string_view name) const;
  absl::Status Refusal(std::string_view name) const;

  std::string id_;
  std::string endpoint_;
  bool logged_in_;
  HttpClient http_;
};

}  // namespace keel
