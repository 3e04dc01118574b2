#include "framework/core/registry/registry.h"

#include <mutex>

namespace keel {

void* internal::EntriesOfKind(std::string_view kind, void* (*make)()) {
  static std::mutex mutex;
  static std::map<std::string, void*> kinds;
  const std::scoped_lock lock(mutex);
  void*& entries = kinds[std::string(kind)];
  if (entries == nullptr) entries = make();
  return entries;
}

}  // namespace keel
