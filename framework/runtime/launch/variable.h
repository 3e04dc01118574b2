// An environment variable, read with errors that name it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "framework/core/base/status.h"

namespace keel {

// An empty variable counts as unset.
class Variable {
 public:
  explicit Variable(const char* name);

  // Returns the first of these variables that is set. If none is, later errors name them all.
  static Variable FirstOf(std::initializer_list<const char*> names);

  bool is_set() const { return !value_.empty(); }
  const std::string& value() const { return value_; }

  // Text and Int return an error if the variable is unset.
  absl::StatusOr<std::string> Text() const;
  absl::StatusOr<int64_t> Int(int64_t min, int64_t max) const;

  absl::StatusOr<int64_t> IntOr(int64_t if_unset, int64_t min, int64_t max) const;
  absl::StatusOr<bool> Flag() const;  // False if unset.

  // Makes an input error that gives the variable's name, its value and `reason`.
  absl::Status Refuse(std::string_view reason) const;

 private:
  std::string name_;
  std::string value_;
};

}  // namespace keel
