// Helpers for every test. Tests run in the root of the checkout.
#pragma once

#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// These fail the test, by throwing, on an error.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}
template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Matches an input error (exit status 2) whose message contains every piece.
template <typename... Pieces>
auto IsRefused(const Pieces&... pieces) {
  return testing::ResultOf(
      [](const auto& result) {
        const absl::Status status = StatusOf(result);
        return absl::StrCat(IsInputError(status) ? "refused: " : "not refused: ", status.message());
      },
      testing::AllOf(testing::StartsWith("refused: "), testing::HasSubstr(std::string(pieces))...));
}

// A folder that is removed at the end of the test.
class TestFolder {
 public:
  const fs::path& path() const { return folder_.path(); }
  fs::path operator/(const fs::path& name) const { return path() / name; }

  // Writes a file, and the folders above it.
  fs::path Write(const fs::path& name, std::string_view contents) const {
    Must(CreateFolders((path() / name).parent_path()));
    Must(WriteFile(path() / name, contents));
    return path() / name;
  }

 private:
  ScratchFolder folder_ = Must(ScratchFolder::Create());
};

// Sets or unsets an environment variable until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    Set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { Set(old_); }

 private:
  void Set(const std::optional<std::string>& value) const {
    value ? setenv(name_, value->c_str(), 1) : unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> old_;
};

}  // namespace keel
