#include "framework/input/hub/data_sets.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include <absl/strings/str_join.h>

#include "framework/core/base/text.h"
#include "framework/input/hub/address.h"
#include "framework/input/hub/file_tree.h"
#include "framework/input/hub/http.h"
#include "framework/input/hub/names.h"
#include "framework/input/hub/remote_repository.h"
#include "framework/input/hub/repository_cache.h"
#include "framework/input/hub/settings.h"

namespace keel {
namespace {

constexpr std::string_view kOfflineRemedy =
    "; run keel prepare with the network and without HF_HUB_OFFLINE";

struct Listing {
  std::string commit;
  FileTree tree;
};

// A cached listing is used even if the branch has moved. All of a job's globs must see the same
// commit, and so must its ranks, which run offline.
std::optional<Listing> CachedListing(const RepositoryCache& cache) {
  const std::optional<std::string> commit = cache.Commit();
  std::optional<FileTree> tree = commit ? cache.Tree(*commit) : std::nullopt;
  if (!commit || !tree) return std::nullopt;
  return Listing{*commit, *std::move(tree)};
}

absl::StatusOr<Listing> DownloadListing(RemoteRepository& remote, const RepositoryCache& cache) {
  KEEL_ASSIGN_OR_RETURN(const std::string commit, remote.Commit());
  KEEL_ASSIGN_OR_RETURN(FileTree tree, remote.Tree(commit));
  KEEL_RETURN_IF_ERROR(cache.SetTree(commit, tree));
  KEEL_RETURN_IF_ERROR(cache.SetCommit(commit));
  return Listing{commit, std::move(tree)};
}

absl::Status NoMatch(const FileTree& tree, const std::string& glob) {
  constexpr size_t kMostShown = 10;
  const std::vector<std::string> all = tree.Matching("**");
  if (all.empty()) return InputError("no file matches; the data set has no files");
  std::vector<std::string> shown = tree.Matching(glob.substr(0, glob.find('/')) + "/**");
  if (shown.empty()) shown = all;
  shown.resize(std::min(shown.size(), kMostShown));
  return InputError("no file matches; the data set has ", Counted(std::ssize(all), "file"),
                    shown.size() < all.size() ? ", such as " : ": ",
                    Printable(absl::StrJoin(shown, ", ")));
}

// Megatron keeps tokens in NAME.bin, and their index in NAME.idx.
std::set<std::string> WithCompanions(const std::vector<std::string>& names, const FileTree& tree) {
  std::set<std::string> all(names.begin(), names.end());
  for (const std::string& name : names) {
    if (!name.ends_with(".bin") && !name.ends_with(".idx")) continue;
    const fs::path other = fs::path(name).replace_extension(name.ends_with(".bin") ? "idx" : "bin");
    if (tree.Has(other)) all.insert(other);
  }
  return all;
}

absl::Status DownloadFile(RemoteRepository& remote, const RepositoryCache& cache,
                          const std::string& commit, const std::string& name) {
  KEEL_ASSIGN_OR_RETURN(const FileLookup found, remote.Find(commit, name));
  if (!found.file) return RunError("the hub lists ", Printable(name), " but does not serve it");
  return cache.Add(*found.file, remote);
}

absl::StatusOr<std::vector<fs::path>> Fetch(std::string_view text) {
  KEEL_ASSIGN_OR_RETURN(const DataAddress address, ParseDataAddress(text));
  KEEL_ASSIGN_OR_RETURN(const HubSettings settings, HubSettings::FromEnvironment());
  const RepositoryCache cache(settings.cache, address.repository);
  RemoteRepository remote(settings, address.repository);

  std::optional<Listing> cached = CachedListing(cache);
  if (!cached && settings.offline) {
    return InputError("the cache ", settings.cache.string(),
                      " has no list of this data set's files", kOfflineRemedy);
  }
  const bool may_be_stale = cached && CanDownload() && !IsCommit(address.repository.revision);
  const auto explained = [&](const absl::Status& error) {
    if (!may_be_stale || !IsInputError(error)) return error;
    return InputError(error.message(), " (at the cached commit; delete ", cache.RefPath().string(),
                      " to take the newest)");
  };
  KEEL_ASSIGN_OR_RETURN(const Listing listing,
                        cached ? *std::move(cached) : DownloadListing(remote, cache));

  const std::vector<std::string> names = listing.tree.Matching(address.glob);
  if (names.empty()) return explained(NoMatch(listing.tree, address.glob));
  const fs::path snapshot = cache.Snapshot(listing.commit);
  for (const std::string& name : WithCompanions(names, listing.tree)) {
    if (Exists(snapshot / name)) continue;
    if (settings.offline) return InputError("the cache lacks ", Printable(name), kOfflineRemedy);
    KEEL_RETURN_IF_ERROR(explained(DownloadFile(remote, cache, listing.commit, name)));
  }
  std::vector<fs::path> paths(names.size());
  std::ranges::transform(names, paths.begin(), [&](const auto& name) { return snapshot / name; });
  return paths;
}

}  // namespace

absl::StatusOr<std::vector<fs::path>> FetchHubData(std::string_view address) {
  absl::StatusOr<std::vector<fs::path>> files = Fetch(address);
  if (!files.ok()) return WithContext(files.status(), Printable(address));
  return files;
}

}  // namespace keel
