#include "tests/framework/input/data/formats/fixture.h"

#include <nlohmann/json.hpp>

#include "framework/core/config/config.h"
#include "framework/core/registry/registry.h"

namespace keel {

absl::Status FormatTest::Use(std::string_view name, const std::vector<std::string>& options) {
  Config config;
  for (const std::string& option : options) KEEL_RETURN_IF_ERROR(config.Override("data." + option));
  KEEL_ASSIGN_OR_RETURN(format_, Registry<DataFormat>::Make(name, config.Section("data")));
  return config.Check();
}

absl::StatusOr<RowTexts> FormatTest::ReadPath(const fs::path& path) {
  KEEL_ASSIGN_OR_RETURN(const std::vector<RowBlock> blocks, format_->Split(path));
  blocks_ = blocks.size();
  repeated_keys_.clear();
  RowTexts rows;
  for (const RowBlock& block : blocks) {
    KEEL_RETURN_IF_ERROR(block([&](const Row& row) {
      rows.push_back(row.fields.dump());  // Throws on text that is not UTF-8.
      for (const std::string& key : row.repeated_keys) repeated_keys_.push_back(key);
      all_text_ = row.all_text;
      return absl::OkStatus();
    }));
  }
  return rows;
}

absl::StatusOr<RowTexts> FormatTest::Read(const fs::path& name, std::string_view contents) {
  return ReadPath(Write(name, contents));
}

fs::path FormatTest::Write(const fs::path& name, std::string_view contents) {
  fs::remove(folder_ / name);  // Some file systems flush a file that is overwritten.
  Must(Must(OutputFile::Create(folder_ / name)).Append(contents));
  return folder_ / name;
}

absl::Status FormatTest::RefuseRow(const fs::path& path, int number) {
  for (const RowBlock& block : Must(format_->Split(path))) {
    KEEL_RETURN_IF_ERROR(
        block([&](const Row&) { return --number == 0 ? InputError("no") : absl::OkStatus(); }));
  }
  return absl::OkStatus();
}

fs::path Fixture(std::string_view name) { return fs::path("tests/data/formats") / name; }

std::string Dice::Text() {
  std::string text;
  for (size_t left = Below(6); left > 0; --left) {
    text += Pick({"a", "é", "🙂", " ", ",", ";", "\t", "\n", "\"", "\\", "[", "]", "{", "}", ":"});
  }
  return text;
}

std::string Dice::Damage(std::string bytes) {
  const size_t at = Below(bytes.size());
  const size_t kind = Below(4);
  if (kind == 0) return bytes.substr(0, at);
  if (kind == 1) return bytes.erase(at, 1);
  bytes[at] = kind == 2 ? bytes[Below(bytes.size())] : static_cast<char>(Below(256));
  return bytes;
}

}  // namespace keel
