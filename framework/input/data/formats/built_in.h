// The built-in formats as functions, for `auto`, which opens a file once to see what it holds.
#pragma once

#include <optional>
#include <vector>

#include "framework/core/config/options.h"
#include "framework/input/data/format.h"
#include "framework/input/data/formats/text_file.h"

namespace keel {

std::vector<RowBlock> SplitJsonLines(const TextFile& file);
absl::StatusOr<std::vector<RowBlock>> SplitJsonArray(const TextFile& file);
// Whether `text` starts with a JSON object that spans several lines.
bool StartsWithPrettyPrintedRow(std::string_view text);
// Reads one or more objects with only white space between them, as `jq .` writes them.
std::vector<RowBlock> SplitJsonObjects(const TextFile& file);

// Declares data.separator.
std::optional<char> ReadSeparator(Options& options);
// With no `separator` the header decides, and `usual` wins if the header has it or has none.
absl::StatusOr<std::vector<RowBlock>> SplitTable(const TextFile& file,
                                                 std::optional<char> separator, char usual);

enum class DocumentUnit { kLine, kParagraph, kFile };
// Declares data.document.
DocumentUnit ReadDocumentUnit(Options& options);
std::vector<RowBlock> SplitDocuments(const TextFile& file, DocumentUnit unit);

absl::StatusOr<std::vector<RowBlock>> SplitParquet(const fs::path& path);
// For a file that starts and ends as Parquet does. A build without Arrow refuses it.
absl::StatusOr<std::vector<RowBlock>> SplitWithArrow(const fs::path& path,
                                                     const MappedFile& mapping);

struct MegatronFiles {
  // From the name of either one, or from their common prefix.
  static MegatronFiles Of(const fs::path& path);

  fs::path index;
  fs::path tokens;
};
absl::StatusOr<std::vector<RowBlock>> SplitMegatron(const MegatronFiles& files);

}  // namespace keel
