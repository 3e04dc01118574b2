// Chooses a built-in format for each file, by its name and its first bytes.
#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include "framework/core/registry/registry.h"
#include "framework/input/data/formats/built_in.h"
#include "framework/input/data/formats/lines.h"
#include "framework/input/data/formats/signatures.h"

namespace keel {
namespace {

// Returns the extension in lower case. That of "rows.jsonl.gz" is ".jsonl".
std::string ExtensionOf(const fs::path& path) {
  fs::path name = absl::AsciiStrToLower(path.filename().string());
  const fs::path last = name.extension();
  if (last == ".gz" || last == ".zst" || last == ".zstd") name = name.stem();
  return name.extension().string();
}

bool IsMegatron(const fs::path& path) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  return extension == ".bin" || extension == ".idx";
}

bool StartsWithJsonRow(std::string_view text) {
  text = text.substr(0, kLongestRowBytes);
  return text.starts_with('{') && ParseJsonObject(TakeLine(text)).ok();
}

class AnyFormat : public DataFormat {
 public:
  explicit AnyFormat(Options& options)
      : separator_(ReadSeparator(options)), unit_(ReadDocumentUnit(options)) {}

  absl::StatusOr<std::vector<RowBlock>> Split(const fs::path& path) const override {
    if (IsMegatron(path)) return SplitMegatron(MegatronFiles::Of(path));
    KEEL_ASSIGN_OR_RETURN(const MappedFile raw, MappedFile::Open(path));
    if (raw.bytes().starts_with(kParquetSignature) || ExtensionOf(path) == ".parquet") {
      return SplitParquet(path);
    }
    KEEL_ASSIGN_OR_RETURN(const TextFile file, TextFile::Open(path));
    return SplitText(file);
  }

  std::vector<fs::path> FilesRead(const fs::path& path) const override {
    if (!IsMegatron(path)) return {path};
    const MegatronFiles files = MegatronFiles::Of(path);
    return {files.index, files.tokens};
  }

 private:
  absl::StatusOr<std::vector<RowBlock>> SplitText(const TextFile& file) const {
    const std::string extension = ExtensionOf(file.path);
    const std::string_view start = absl::StripLeadingAsciiWhitespace(file.text);
    if (extension == ".txt" || extension == ".text" || extension == ".md") {
      if (!StartsWithJsonRow(start)) return SplitDocuments(file, unit_);
      return Unreadable(file.path,
                        "it is named as plain text but starts with a JSON object; "
                        "set data.format to \"jsonl\" or \"text\"");
    }
    if ((extension == ".csv" || extension == ".tsv") && !StartsWithJsonRow(start)) {
      return SplitTable(file, separator_, extension == ".csv" ? ',' : '\t');
    }
    if (start.starts_with('[')) return SplitJsonArray(file);
    if (StartsWithPrettyPrintedRow(start)) return SplitJsonObjects(file);
    const bool named_json = extension == ".jsonl" || extension == ".json" || extension == ".ndjson";
    if (named_json || start.starts_with('{') || start.empty()) return SplitJsonLines(file);
    return Unreadable(file.path,
                      "neither its name nor its start tells its format; "
                      "set data.format, for example to \"csv\" or \"text\"");
  }

  std::optional<char> separator_;
  DocumentUnit unit_;
};

KEEL_REGISTER(DataFormat, "auto", AnyFormat,
              "Chooses a built-in format for each file, from its extension and its first bytes");

}  // namespace
}  // namespace keel
