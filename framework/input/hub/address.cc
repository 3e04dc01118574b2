#include "framework/input/hub/address.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "framework/core/base/text.h"
#include "framework/input/hub/names.h"

namespace keel {
namespace {

std::string_view IdIn(std::string_view text) { return text.substr(0, text.find('@')); }

// `text` must start with a valid repository id.
absl::StatusOr<Repository> ParseRepository(RepositoryKind kind, std::string_view text) {
  Repository repository = {.kind = kind, .id = std::string(IdIn(text))};
  if (text == repository.id) return repository;
  std::string& revision = repository.revision;
  revision =
      absl::StrReplaceAll(text.substr(repository.id.size() + 1), {{"%2F", "/"}, {"%2f", "/"}});
  if (!IsPathWithinFolder(revision) || !std::ranges::all_of(revision, absl::ascii_isgraph)) {
    return InputError("the revision ", Quoted(revision), " is not a branch, a tag or a commit");
  }
  if (IsCommit(revision)) absl::AsciiStrToLower(&revision);
  return repository;
}

}  // namespace

absl::StatusOr<Repository> ParseModelAddress(std::string_view text) {
  if (IsRepositoryId(IdIn(text))) return ParseRepository(RepositoryKind::kModel, text);
  return InputError("no such folder, and not a hub id such as \"owner/name\"");
}

absl::StatusOr<DataAddress> ParseDataAddress(std::string_view text) {
  absl::Status malformed =
      InputError("data on the hub is written hf://datasets/OWNER/NAME[@REVISION]/GLOB");
  if (!absl::ConsumePrefix(&text, "hf://datasets/")) return malformed;
  const std::vector<std::string_view> parts = absl::StrSplit(text, '/');
  if (parts.size() < 2) return malformed;
  const bool long_revision = parts.size() >= 4 && parts[1].ends_with("@refs") &&
                             (parts[2] == "pr" || parts[2] == "convert");
  const auto glob = parts.begin() + (long_revision ? 4 : 2);
  const std::string name = absl::StrJoin(parts.begin(), glob, "/");
  if (!IsRepositoryId(IdIn(name)) || absl::StrContains(parts[0], '@')) return malformed;
  KEEL_ASSIGN_OR_RETURN(const Repository repository,
                        ParseRepository(RepositoryKind::kDataSet, name));
  return DataAddress{repository, absl::StrJoin(glob, parts.end(), "/")};
}

}  // namespace keel
