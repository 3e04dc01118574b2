// A cache entry holds the examples of one source in one memory-mapped file. Its layout is:
//
//   a record for each example (record.h)
//   the index: the offset of each record, as a uint64
//   the report (report.h), as JSON
//   a footer, with the totals, a checksum of itself and a checksum of everything before it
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
#include "framework/input/data/report.h"

namespace keel {

// This version is part of an entry's file name. Increase it when the layout of an entry or of a
// record changes.
inline constexpr int kEntryFormat = 4;

struct EntryTotals {
  int64_t examples = 0;
  int64_t tokens = 0;
  int64_t longest_sequence = 0;
  LengthCounts lengths;
};

// Consecutive examples, serialised and ready to be appended to an entry.
struct EntryPart {
  void Add(const Example& example);

  std::vector<char> records;
  std::vector<uint64_t> offsets;
  EntryTotals totals;
  DataReport report;
};

// A read-only view of an entry's file. Any number of threads may share one.
class CacheEntry {
 public:
  // Maps the file and checks that it is intact and was written for `key`. An error says what is
  // wrong with the file. Normally only the footer is read. The checksum of the whole file is
  // verified if the file has been modified or copied since it was last verified.
  static absl::StatusOr<CacheEntry> Open(const fs::path& path, std::string_view key);

  const EntryTotals& totals() const { return totals_; }
  const DataReport& report() const { return report_; }
  Example operator[](int64_t index) const;
  void DropPages() const { file_.DropPages(); }

 private:
  MappedFile file_;
  std::span<const char> records_;
  std::span<const uint64_t> offsets_;
  EntryTotals totals_;
  DataReport report_;
};

// Writes an entry to disk part by part. The destructor deletes whatever is still at the writer's
// path, so the caller must rename a finished entry to keep it.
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
  OutputFile index_;  // The index goes to a separate file until Finish appends it to the records.
  uint64_t record_bytes_ = 0;
  EntryTotals totals_;
  DataReport report_;
};

}  // namespace keel
