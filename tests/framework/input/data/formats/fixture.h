// What the tests of the formats share.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/random.h"
#include "framework/input/data/format.h"
#include "tests/support/host/testing.h"

namespace keel {

// Each row as compact JSON, with its keys in order.
using RowTexts = std::vector<std::string>;

class FormatTest : public testing::Test {
 protected:
  // Chooses the format, which is at first "auto". `options` are overrides in [data].
  absl::Status Use(std::string_view name, const std::vector<std::string>& options = {});

  absl::StatusOr<RowTexts> ReadPath(const fs::path& path);
  absl::StatusOr<RowTexts> Read(const fs::path& name, std::string_view contents);
  // Unlike TestFolder::Write it does not wait for the disk, which property tests would feel.
  fs::path Write(const fs::path& name, std::string_view contents);
  // The error when the visitor refuses the row with this number, from 1.
  absl::Status RefuseRow(const fs::path& path, int number);

  void SetUp() override { Must(Use("auto")); }

  TestFolder folder_;
  std::unique_ptr<DataFormat> format_;

  // About the latest file that was read.
  size_t blocks_ = 0;
  std::vector<std::string> repeated_keys_;
  bool all_text_ = false;
};

fs::path Fixture(std::string_view name);

class Dice {
 public:
  explicit Dice(uint64_t seed) : stream_(seed, "formats") {}

  size_t Below(size_t limit) { return stream_.Bits(next_++) % limit; }
  std::string Pick(const std::vector<std::string>& choices) {
    return choices[Below(choices.size())];
  }
  // Short, and rich in the characters that formats treat specially.
  std::string Text();
  // `bytes` cut short, or with one byte changed or removed.
  std::string Damage(std::string bytes);

 private:
  RandomStream stream_;
  uint64_t next_ = 0;
};

}  // namespace keel
