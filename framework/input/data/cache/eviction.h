// Keeps the token cache within its size, by removing what no job has used lately.
//
// The modification time of an entry's lock file says when the entry was last in use. Locks
// themselves would not do, because many cluster file systems enforce them only within a host.
#pragma once

#include <cstdint>

#include "framework/core/base/files.h"

namespace keel {

fs::path LockFileOfEntry(const fs::path& entry);

// Protects the entry from eviction until a day after this process ends. It need not exist yet.
void MarkEntryInUse(const fs::path& entry);

// Removes entries from the cache in `folder`, least recently used first, until they take at most
// `limit_bytes` or all the rest were used within the last day. It also removes what killed
// processes left behind, and never a file whose name Keel did not choose. Returns the size of the
// entries that it removed.
int64_t EvictFromCache(const fs::path& folder, int64_t limit_bytes);

}  // namespace keel
