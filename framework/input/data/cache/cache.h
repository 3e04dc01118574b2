// The token cache: a folder of tokenised data that ranks and jobs share.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/input/data/cache/entry.h"
#include "framework/input/data/cache/file_digests.h"

namespace keel {

using PartSink = std::function<absl::Status(EntryPart)>;

class TokenCache {
 public:
  static constexpr int64_t kDefaultLimitBytes = int64_t{100} << 30;

  // A Filler passes all parts of a new entry to the sink, in order.
  using Filler = std::function<absl::Status(const PartSink&)>;

  // Returns the cache in `folder`. If that path is empty, the cache uses a temporary folder, and an
  // entry lasts only while it is memory-mapped. Each time an entry is added, older ones that no job
  // uses are evicted down to `limit_bytes` (see eviction.h).
  static absl::StatusOr<TokenCache> In(const fs::path& folder,
                                       int64_t limit_bytes = kDefaultLimitBytes);

  FileDigests digests() const { return FileDigests(folder_ / "digests"); }

  // Returns the entry for `key`. If the entry is absent, this builds it with `fill`, or waits for
  // the process that is already building it. A damaged entry is rebuilt, and a line is added to
  // `notes`. No process ever sees an incomplete entry.
  absl::StatusOr<CacheEntry> Get(const std::string& key, const Filler& fill,
                                 std::vector<std::string>& notes) const;

 private:
  TokenCache(fs::path folder, int64_t limit_bytes, std::optional<ScratchFolder> scratch)
      : folder_(std::move(folder)), limit_bytes_(limit_bytes), scratch_(std::move(scratch)) {}

  absl::StatusOr<CacheEntry> Make(const fs::path& path, const fs::path& draft,
                                  const std::string& key, const Filler& fill) const;

  fs::path folder_;
  int64_t limit_bytes_;
  std::optional<ScratchFolder> scratch_;
};

}  // namespace keel
