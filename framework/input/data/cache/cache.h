// A folder of tokenised data that ranks and jobs share.
#pragma once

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
  // Gives the sink all parts of an entry, in order.
  using Filler = std::function<absl::Status(const PartSink&)>;

  // With no folder, it is a temporary one, and an entry lasts only while it is mapped.
  static absl::StatusOr<TokenCache> In(const fs::path& folder);

  FileDigests digests() const { return FileDigests(folder_ / "digests"); }

  // Makes the entry if it is absent, or waits for whoever is making it. A damaged one is made
  // again, with a note. Nobody sees an entry before it is whole.
  absl::StatusOr<CacheEntry> Get(const std::string& key, const Filler& fill,
                                 std::vector<std::string>& notes) const;

 private:
  TokenCache(fs::path folder, std::optional<ScratchFolder> scratch)
      : folder_(std::move(folder)), scratch_(std::move(scratch)) {}

  absl::StatusOr<CacheEntry> Make(const fs::path& path, const fs::path& draft,
                                  const std::string& key, const Filler& fill) const;

  fs::path folder_;
  std::optional<ScratchFolder> scratch_;
};

}  // namespace keel
