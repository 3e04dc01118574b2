// How rows are read from a file. What a row means is decided elsewhere, alike for every format.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/json.h"
#include "framework/core/base/status.h"

namespace keel {

// The most that one row may take in its file, after unpacking. Its nesting is limited as JSON's is.
inline constexpr size_t kLongestRowBytes = size_t{256} << 20;

// A view of one row, valid during the visit. Its text is valid UTF-8. A value that JSON has no type
// for, such as a timestamp, is an empty binary value. A repeated key inside another is named by the
// keys that lead to it, as in "extra_info.question"; lists add nothing to that name.
struct Row {
  const Json& fields;                      // An object.
  std::vector<std::string> repeated_keys;  // Given more than once, so their values are in doubt.
  bool all_text = false;  // The format has no types, so a number or a list is JSON in a string.
};

using RowVisitor = std::function<absl::Status(const Row&)>;

// Visits a run of rows in order, up to the first error. Whether that error is its own or the
// visitor's, the block puts the file and the row's place before it.
using RowBlock = std::function<absl::Status(const RowVisitor&)>;

class DataFormat {
 public:
  static constexpr std::string_view kKind = "data format";

  virtual ~DataFormat() = default;

  // Divides a file into blocks, in file order, that different threads may read at once. A block
  // holds no row in memory until it is called.
  virtual absl::StatusOr<std::vector<RowBlock>> Split(const fs::path& file) const = 0;

  // All files whose contents decide the rows of `file`.
  virtual std::vector<fs::path> FilesRead(const fs::path& file) const { return {file}; }
};

}  // namespace keel
