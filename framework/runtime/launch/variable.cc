#include "framework/runtime/launch/variable.h"

#include <cstdlib>

#include <absl/strings/numbers.h>

#include "framework/core/base/text.h"

namespace keel {

Variable::Variable(const char* name) : name_(name) {
  if (const char* value = std::getenv(name)) value_ = value;
}

Variable Variable::FirstOf(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (Variable variable(name); variable.is_set()) return variable;
  }
  Variable none(*names.begin());
  none.name_ = ListOf({names.begin(), names.end()}, "or");
  return none;
}

absl::StatusOr<std::string> Variable::Text() const {
  if (is_set()) return value_;
  return InputError("the environment has some of a launcher's variables, but not ", name_);
}

absl::StatusOr<int64_t> Variable::Int(int64_t min, int64_t max) const {
  KEEL_ASSIGN_OR_RETURN(const std::string text, Text());
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= min && number <= max) return number;
  return Refuse(absl::StrCat("expected a whole number from ", min, " to ", max));
}

absl::StatusOr<int64_t> Variable::IntOr(int64_t if_unset, int64_t min, int64_t max) const {
  if (!is_set()) return if_unset;
  return Int(min, max);
}

absl::StatusOr<bool> Variable::Flag() const {
  bool flag = false;
  if (is_set() && !absl::SimpleAtob(value_, &flag)) return Refuse("expected True or False");
  return flag;
}

absl::Status Variable::Refuse(std::string_view reason) const {
  return InputError("the environment variable ", name_, " is ", Quoted(value_), ": ", reason);
}

}  // namespace keel
