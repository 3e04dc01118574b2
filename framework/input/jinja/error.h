// Inside this folder a failure is thrown, as it is in Python. Template turns it into a Status.
#pragma once

#include <string>

#include <absl/strings/str_cat.h>

namespace keel::jinja {

struct Error {
  std::string message;
  int line = 0;  // The interpreter fills it in for the code that it calls.
};

template <typename... Pieces>
[[noreturn]] void FailAt(int line, const Pieces&... pieces) {
  throw Error{absl::StrCat(pieces...), line};
}

template <typename... Pieces>
[[noreturn]] void Fail(const Pieces&... pieces) {
  FailAt(0, pieces...);
}

// For what Jinja may well do, and this subset does not.
template <typename... Pieces>
[[noreturn]] void Unsupported(const Pieces&... construct) {
  Fail(construct..., " is not supported");
}

}  // namespace keel::jinja
