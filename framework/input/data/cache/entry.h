// The examples of one source, in one file that is mapped into memory. It holds:
//
//   a record for each example (record.h)
//   the index: the offset of each record, as a uint64
//   a footer, with the totals and with checksums of itself and of all before it
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/input/data/example.h"
#include "framework/input/data/length.h"

namespace keel {

// Part of an entry's name. Raise it when the layout of an entry or of a record changes.
inline constexpr int kEntryFormat = 2;

struct EntryTotals {
  int64_t examples = 0;
  int64_t tokens = 0;
  int64_t longest_sequence = 0;
  LengthCounts lengths;
};

// A run of examples on its way into an entry.
struct EntryPart {
  void Add(const Example& example);

  std::vector<char> records;
  std::vector<uint64_t> offsets;
  EntryTotals totals;
};

// Any number of threads may share one.
class CacheEntry {
 public:
  // An error says what is wrong with the file. Only the footer is read, unless the file has been
  // written to or copied since it was finished.
  static absl::StatusOr<CacheEntry> Open(const fs::path& path, std::string_view key);

  const EntryTotals& totals() const { return totals_; }
  Example operator[](int64_t index) const;
  void DropPages() const { file_.DropPages(); }

 private:
  MappedFile file_;
  std::span<const char> records_;
  std::span<const uint64_t> offsets_;
  EntryTotals totals_;
};

// Streams an entry to the disk. Whatever is left at its path is removed on destruction.
class EntryWriter {
 public:
  static absl::StatusOr<EntryWriter> Create(const fs::path& path);

  EntryWriter(EntryWriter&& other) noexcept;
  ~EntryWriter();

  absl::Status Append(EntryPart part);
  absl::Status Finish(std::string_view key);

 private:
  EntryWriter(fs::path path, OutputFile file, OutputFile index)
      : path_(std::move(path)), file_(std::move(file)), index_(std::move(index)) {}

  fs::path path_;
  OutputFile file_;
  OutputFile index_;  // Waits in a file of its own for the records to end.
  uint64_t record_bytes_ = 0;
  EntryTotals totals_;
};

}  // namespace keel
