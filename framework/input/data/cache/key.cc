#include "framework/input/data/cache/key.h"

#include "framework/core/base/digest.h"
#include "framework/core/base/progress.h"
#include "framework/core/base/text.h"
#include "framework/input/chat/chat_template.h"
#include "framework/input/data/format.h"
#include "framework/input/tokenizer/files.h"

namespace keel {
namespace {

// Increase this when a change to a file format, row parsing, the tokenizer or the chat templates
// produces different examples from the same files and settings.
constexpr int kEncodingVersion = 2;

template <typename... Fields>
void AddFields(Digest& key, const Fields&... fields) {
  (key.Add(absl::StrCat(fields)), ...);
}

// The structured bindings stop compiling when a field is added, so that no field can be left out of
// the key by accident.
void AddRules(const RowRules& rules, Digest& key) {
  const auto& [responses, numbers, vocabulary_size, tokenizer, tokenizer_folder, end_token,
               chat_template] = rules;
  AddFields(key, responses.size(), numbers.size(), vocabulary_size, end_token.value_or(-1));
  for (const Column& column : responses) {
    AddFields(key, column.key, column.ids_key, column.is_list ? "list" : "one");
  }
  for (const auto& [name, per, fallback, coarsest, lowest, highest] : numbers) {
    AddFields(key, name, static_cast<int>(per), fallback ? ExactNumber(*fallback) : "",
              static_cast<int>(coarsest), ExactNumber(lowest), ExactNumber(highest));
  }
}

absl::Status AddTokenizer(const fs::path& folder, const FileDigests& digests, Digest& key) {
  for (const char* name : kTokenizerFiles) {
    if (folder.empty() || !Exists(folder / name)) continue;
    KEEL_ASSIGN_OR_RETURN(const std::string contents, digests.Of(folder / name));
    AddFields(key, name, contents);
  }
  return absl::OkStatus();
}

// Returns the last two extensions at most, such as ".jsonl.gz".
std::string Extensions(const fs::path& file) {
  return file.stem().extension().string() + file.extension().string();
}

absl::Status AddFile(const fs::path& file, const DataFormat& format, const FileDigests& digests,
                     Digest& key) {
  AddFields(key, "file", Extensions(file));
  for (const fs::path& part : format.FilesRead(file)) {
    const absl::StatusOr<std::string> contents = digests.Of(part);
    if (!contents.ok()) {
      // Prefer the format's own error, which can say what the missing file is for.
      KEEL_RETURN_IF_ERROR(format.Split(file).status());
      return contents.status();
    }
    AddFields(key, Extensions(part), *contents);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> EntryKey(const std::vector<fs::path>& files,
                                     const DataSettings& settings, const RowRules& rules,
                                     const FileDigests& digests) {
  Digest key;
  AddFields(key, kEncodingVersion, settings.fingerprint, settings.max_length,
            static_cast<int>(settings.overflow));
  AddRules(rules, key);
  KEEL_RETURN_IF_ERROR(AddTokenizer(rules.tokenizer_folder, digests, key));
  if (!rules.chat_template.empty()) {
    KEEL_ASSIGN_OR_RETURN(const auto templates, ChatTemplate::FindSources(rules.chat_template));
    for (const auto& [name, source] : templates) AddFields(key, "template", name, source.text);
  }
  TaskProgress progress("Checking the data");
  for (size_t i = 0; i < files.size(); ++i) {
    progress.Show(static_cast<double>(i) / static_cast<double>(files.size()), Counted(i, "file"));
    KEEL_RETURN_IF_ERROR(AddFile(files[i], *settings.format, digests, key));
  }
  return key.Hex();
}

}  // namespace keel
