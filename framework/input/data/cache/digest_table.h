// A map from digests to digests, in a folder whose size is bounded.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "framework/core/base/files.h"

namespace keel {

// Keys and values are results of Digest::Hex. The pairs are spread over 1,024 files of at most
// 24 KiB, since a file for each pair would take a whole disk block. A full file drops its older
// half.
//
// Processes share a table without locks. Each pair has a checksum, so a race or a crash can lose a
// pair but never gives a wrong value.
class DigestTable {
 public:
  explicit DigestTable(fs::path folder) : folder_(std::move(folder)) {}

  std::optional<std::string> Find(const std::string& key) const;
  // Does nothing if the folder is not writable.
  void Add(const std::string& key, const std::string& value) const;

 private:
  fs::path FileOf(const std::string& key) const;

  fs::path folder_;
};

}  // namespace keel
