#include "framework/input/hub/hub.h"

#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "framework/core/base/status_line.h"
#include "framework/core/base/text.h"
#include "framework/input/hub/address.h"
#include "framework/input/hub/http.h"
#include "framework/input/hub/model_snapshot.h"
#include "framework/input/hub/names.h"
#include "framework/input/hub/remote_repository.h"
#include "framework/input/hub/repository_cache.h"
#include "framework/input/hub/settings.h"

namespace keel {
namespace {

constexpr std::string_view kBareNotFound =
    "the answer was HTTP 404 without the hub's X-Error-Code header, so it may be a proxy's";

void WarnAbout(const Repository& model, std::string_view text) {
  StatusLine(stderr).Print(Labelled("warning", absl::StrCat(model.id, ": ", text)));
}

// Returns the snapshot's folder, after a warning if it has gaps. `cause` says why they remain.
fs::path AcceptWithGaps(const Repository& model, const ModelSnapshot& snapshot,
                        std::string_view cause) {
  if (const std::vector<std::string> gaps = snapshot.Gaps(); !gaps.empty()) {
    WarnAbout(model, absl::StrCat("using the cached copy without ", ListOf(gaps, "and"),
                                  ", which the model may have: ", cause));
  }
  return snapshot.folder();
}

absl::StatusOr<fs::path> OfflineSnapshot(const HubSettings& settings, const RepositoryCache& cache,
                                         HubFiles files) {
  const std::optional<std::string> commit = cache.Commit();
  if (!commit) {
    return InputError("no such folder, and no such model in the cache ", settings.cache.string(),
                      "; unset HF_HUB_OFFLINE to download it");
  }
  const ModelSnapshot snapshot(cache, *commit, files);
  KEEL_ASSIGN_OR_RETURN(const ModelSnapshot::Missing missing, snapshot.MissingFile());
  if (!missing) return snapshot.folder();
  return InputError("the cached copy has no ", *missing, "; unset HF_HUB_OFFLINE to download more");
}

absl::StatusOr<fs::path> NewestSnapshot(const HubSettings& settings, const Repository& model,
                                        const RepositoryCache& cache, HubFiles files) {
  RemoteRepository remote(settings, model);
  KEEL_ASSIGN_OR_RETURN(ModelSnapshot snapshot,
                        ModelSnapshot::Newest(remote, cache, model.revision, files));
  KEEL_RETURN_IF_ERROR(snapshot.Fill(remote));
  // Update the ref last, so that after a failed download it still points to the previous snapshot.
  KEEL_RETURN_IF_ERROR(cache.SetCommit(snapshot.commit()));
  return AcceptWithGaps(model, snapshot, kBareNotFound);
}

absl::StatusOr<fs::path> FillCachedSnapshot(HubSettings settings, const Repository& model,
                                            ModelSnapshot snapshot) {
  if (snapshot.IsUsable()) {
    if (snapshot.Gaps().empty()) return snapshot.folder();
    settings.most_retries = 1;  // The job can start without the hub, so it does not wait long.
  }
  RemoteRepository remote(settings, model);
  absl::Status status = snapshot.Fill(remote);
  // If gaps remain, the server has again answered a bare 404. The download warned of that already.
  if (status.ok()) return snapshot.folder();
  if (!snapshot.IsUsable()) return status;
  return AcceptWithGaps(model, snapshot, status.message());
}

// A cached branch stays at its commit, unless the hub refuses a required file of that commit.
absl::StatusOr<fs::path> OnlineSnapshot(const HubSettings& settings, const Repository& model,
                                        const RepositoryCache& cache, HubFiles files) {
  const std::optional<std::string> commit = cache.Commit();
  if (!commit) return NewestSnapshot(settings, model, cache, files);
  absl::StatusOr<fs::path> cached =
      FillCachedSnapshot(settings, model, ModelSnapshot(cache, *commit, files));
  if (!IsInputError(cached.status()) || IsCommit(model.revision)) return cached;

  KEEL_ASSIGN_OR_RETURN(fs::path newest, NewestSnapshot(settings, model, cache, files));
  if (newest != cache.Snapshot(*commit)) {
    WarnAbout(model, absl::StrCat(model.revision, " has moved to the commit ",
                                  newest.filename().string(), ", because the cached commit ",
                                  *commit, " cannot be used: ", cached.status().message()));
  }
  return newest;
}

absl::StatusOr<fs::path> Fetch(std::string_view id, HubFiles files) {
  KEEL_ASSIGN_OR_RETURN(const Repository model, ParseModelAddress(id));
  KEEL_ASSIGN_OR_RETURN(const HubSettings settings, HubSettings::FromEnvironment());
  const RepositoryCache cache(settings.cache, model);
  if (settings.offline || !CanDownload()) {
    absl::StatusOr<fs::path> cached = OfflineSnapshot(settings, cache, files);
    if (cached.ok() || settings.offline) return cached;
  }
  absl::StatusOr<fs::path> snapshot = OnlineSnapshot(settings, model, cache, files);
  if (snapshot.ok() || IsInputError(snapshot.status())) return snapshot;
  const bool usable_offline = OfflineSnapshot(settings, cache, files).ok();
  return RunError("cannot download it from the hub: ", snapshot.status().message(),
                  usable_offline ? "; set HF_HUB_OFFLINE=1 to use the cached copy" : "");
}

}  // namespace

absl::StatusOr<fs::path> FetchHubModel(std::string_view id, HubFiles files) {
  absl::StatusOr<fs::path> snapshot = Fetch(id, files);
  if (!snapshot.ok()) return WithContext(snapshot.status(), Printable(id));
  return snapshot;
}

}  // namespace keel
