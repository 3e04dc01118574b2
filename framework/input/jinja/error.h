// Code in this folder reports errors by throwing, as Python does. Template catches the exception
// and returns a Status.
#pragma once

#include <string>

#include <absl/strings/str_cat.h>

namespace keel::jinja {

struct Error {
  std::string message;
  int line = 0;  // Code that does not know the line leaves 0, and the interpreter fills it in.
};

template <typename... Pieces>
[[noreturn]] void FailAt(int line, const Pieces&... pieces) {
  throw Error{absl::StrCat(pieces...), line};
}

template <typename... Pieces>
[[noreturn]] void Fail(const Pieces&... pieces) {
  FailAt(0, pieces...);
}

// Throws for a construct that may be valid Jinja but is outside the supported subset.
template <typename... Pieces>
[[noreturn]] void Unsupported(const Pieces&... construct) {
  Fail(construct..., " is not supported");
}

}  // namespace keel::jinja
