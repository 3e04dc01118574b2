// Parses the addresses by which users name a hub repository and the files in it.
#pragma once

#include <string>
#include <string_view>

#include "framework/core/base/hub_url.h"
#include "framework/core/base/status.h"

namespace keel {

enum class RepositoryKind { kModel, kDataSet };

// `id` and `revision` are safe to use in paths.
struct Repository {
  RepositoryKind kind = RepositoryKind::kModel;
  std::string id;                 // "owner/name".
  std::string revision = "main";  // A branch, a tag, "refs/pr/N" or a commit.
};

struct DataAddress {
  Repository repository;
  std::string glob;
};

// Parses "OWNER/NAME[@REVISION]".
absl::StatusOr<Repository> ParseModelAddress(std::string_view text);

// Parses "hf://datasets/OWNER/NAME[@REVISION]/GLOB". A slash in the revision is written "%2F",
// except in "refs/pr/N" and "refs/convert/NAME".
absl::StatusOr<DataAddress> ParseDataAddress(std::string_view text);

}  // namespace keel
