// Error handling. A Status reports a failure that a user can cause or meet. KEEL_CHECK guards a
// condition that only a bug can violate.
#pragma once

#include <string_view>
#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

namespace keel {

// Makes the error for a wrong command line, config or input file. The command exits with status 2.
template <typename... Pieces>
absl::Status InputError(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// Makes the error for any other failure, such as a full disk. The command exits with status 1.
template <typename... Pieces>
absl::Status RunError(const Pieces&... pieces) {
  return absl::InternalError(absl::StrCat(pieces...));
}

inline bool IsInputError(const absl::Status& status) { return absl::IsInvalidArgument(status); }

// Puts "context: " before the message of an error. An OK status is returned unchanged.
absl::Status WithContext(const absl::Status& status, std::string_view context);

namespace internal {
[[noreturn]] void FailCheck(const char* condition, const char* file, int line);
}  // namespace internal

}  // namespace keel

// If the condition is false, throws std::logic_error, which ends the rank with a message that gives
// the condition, the file and the line.
#define KEEL_CHECK(condition) \
  ((condition) ? void() : ::keel::internal::FailCheck(#condition, __FILE__, __LINE__))

#define KEEL_RETURN_IF_ERROR(expression)                                                  \
  do {                                                                                    \
    if (::absl::Status keel_status = (expression); !keel_status.ok()) return keel_status; \
  } while (false)

#define KEEL_CONCAT_INNER(a, b) a##b
#define KEEL_CONCAT(a, b) KEEL_CONCAT_INNER(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define KEEL_ASSIGN_OR_RETURN_INNER(result, target, expression) \
  auto result = (expression);                                   \
  if (!result.ok()) return std::move(result).status();          \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define KEEL_ASSIGN_OR_RETURN(target, expression) \
  KEEL_ASSIGN_OR_RETURN_INNER(KEEL_CONCAT(keel_result_, __LINE__), target, expression)
