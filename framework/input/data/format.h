// The interface for reading rows from a data file. A format only parses the file. The meaning of a
// row's keys is decided elsewhere, in the same way for every format.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/json.h"
#include "framework/core/base/status.h"

namespace keel {

// The largest allowed size of one row in its file, after decompression. A row has the same limit on
// nesting depth as any other JSON.
inline constexpr size_t kLongestRowBytes = size_t{256} << 20;

// A view of one row, valid only during the call to the visitor. Its text must be valid UTF-8. A
// value that JSON has no type for, such as a timestamp, is represented by an empty binary value.
struct Row {
  const Json& fields;  // This is always a JSON object.
  // The keys that appear more than once, whose values are therefore ambiguous. A nested key is
  // named by its path, such as "extra_info.question". List indices are not part of the path.
  std::vector<std::string> repeated_keys;
  // True if the format has no types, so that a number or a list arrives as JSON in a string.
  bool all_text = false;
  // Optional. Returns `fields` again with the keys of each object in the order in which they were
  // written, which a chat template prints. Without it, keys come in the order usual for a tool.
  std::function<nlohmann::ordered_json()> in_order = nullptr;
};

using RowVisitor = std::function<absl::Status(const Row&)>;

// Calling a block visits consecutive rows in order, and stops at the first error. The block must
// prefix that error with the file and the row's position, even if it came from the visitor.
using RowBlock = std::function<absl::Status(const RowVisitor&)>;

class DataFormat {
 public:
  static constexpr std::string_view kKind = "data format";

  virtual ~DataFormat() = default;

  // Splits a file into blocks, in file order. Different threads may call different blocks at the
  // same time. A block holds no row in memory until it is called.
  virtual absl::StatusOr<std::vector<RowBlock>> Split(const fs::path& file) const = 0;

  // Returns every file whose contents determine the rows of `file`. The token cache hashes them.
  virtual std::vector<fs::path> FilesRead(const fs::path& file) const { return {file}; }
};

}  // namespace keel
