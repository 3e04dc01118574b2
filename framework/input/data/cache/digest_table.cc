#include "framework/input/data/cache/digest_table.h"

#include "framework/core/base/digest.h"

namespace keel {
namespace {

constexpr size_t kTableFiles = 1024;
constexpr size_t kTableRowBytes = 3 * Digest::kHexLength;
constexpr size_t kFullTableFileBytes = 256 * kTableRowBytes;

std::string TableRow(const std::string& key, const std::string& value) {
  return absl::StrCat(key, value, Digest().Add(key).Add(value).Hex());
}

// A torn write may shift the rows that follow it, so they are searched for at any offset.
std::optional<std::string> FindInTableFile(const std::string& rows, const std::string& key) {
  for (size_t at = rows.find(key); at != std::string::npos; at = rows.find(key, at + 1)) {
    std::string value = rows.substr(at + key.size(), Digest::kHexLength);
    if (rows.compare(at, kTableRowBytes, TableRow(key, value)) == 0) return value;
  }
  return std::nullopt;
}

}  // namespace

fs::path DigestTable::FileOf(const std::string& key) const {
  return folder_ / absl::StrCat("table-", std::stoul(key.substr(0, 4), nullptr, 16) % kTableFiles);
}

std::optional<std::string> DigestTable::Find(const std::string& key) const {
  return FindInTableFile(ReadFile(FileOf(key)).value_or(""), key);
}

void DigestTable::Add(const std::string& key, const std::string& value) const {
  const fs::path path = FileOf(key);
  const std::string rows = ReadFile(path).value_or("");
  if (FindInTableFile(rows, key) == value) return;  // Another rank was faster.
  if (!CreateFolders(folder_).ok()) return;
  const bool is_full = rows.size() + kTableRowBytes > kFullTableFileBytes;
  const std::string kept = is_full ? rows.substr(rows.size() - kFullTableFileBytes / 2) : "";
  absl::StatusOr<OutputFile> file = is_full ? OutputFile::Create(path) : OutputFile::Extend(path);
  if (file.ok()) file->Append(kept + TableRow(key, value)).IgnoreError();
}

}  // namespace keel
