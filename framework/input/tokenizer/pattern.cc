#include "framework/input/tokenizer/pattern.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string>

#include <absl/strings/ascii.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "framework/core/base/text.h"
#include "framework/input/tokenizer/unicode.h"

namespace keel {
namespace {

// Returns the length of the syntax element at the start of `rest`.
size_t UnitSize(std::string_view rest, bool in_class) {
  const auto through = [&](std::string_view ends, size_t from) {
    return std::min(rest.find_first_of(ends, from), rest.size() - 1) + 1;
  };
  if (rest.front() == '\\') {
    const bool braced = rest.size() > 2 && absl::ascii_isalpha(rest[1]) && rest[2] == '{';
    return braced ? through("}", 3) : 2;
  }
  if (in_class) return rest.starts_with("&&") ? 2 : 1;
  if (rest.starts_with("(?")) return through(":)=!>", 2);
  return rest.starts_with("}+") ? 2 : 1;
}

bool MeansTheSameInPcre2(std::string_view unit, bool in_class) {
  if (unit.size() > 1 && unit.front() == '\\') {
    return !absl::ascii_isalnum(unit[1]) ||
           std::string_view("dDfnpPrtxAzZ").find(unit[1]) != std::string_view::npos;
  }
  if (in_class) return unit != "[" && unit != "&&";
  constexpr std::array kGroups = {"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"};
  if (unit.starts_with("(?")) return std::ranges::count(kGroups, unit) > 0;
  return unit != "}+";
}

absl::StatusOr<std::string> ToPcre2(std::string_view rest) {
  std::string translated;
  bool in_class = false;
  while (!rest.empty()) {
    const std::string_view unit = rest.substr(0, UnitSize(rest, in_class));
    rest.remove_prefix(unit.size());
    if (unit == R"(\s)" || unit == R"(\S)") {
      // PCRE2's own \s also matches U+180E.
      translated += unit == R"(\s)" ? R"(\p{White_Space})" : R"(\P{White_Space})";
    } else if (MeansTheSameInPcre2(unit, in_class)) {
      translated += unit;
    } else {
      return InputError(Printable(unit), " in a pattern is not supported");
    }
    if (unit == "[" || unit == "]") in_class = unit == "[";
  }
  return translated;
}

std::string ErrorText(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

// Holds one thread's PCRE2 match state.
class Matcher {
 public:
  // The default match limit is too low to backtrack through a long run of spaces.
  Matcher() { pcre2_set_match_limit(context_.get(), std::numeric_limits<uint32_t>::max()); }

  // Returns PCRE2's result code, which is negative if there is no match.
  int Search(const pcre2_code* code, std::string_view text, size_t from) {
    const auto search = [&](uint32_t options) {
      return pcre2_match(code, reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                         options | PCRE2_NO_UTF_CHECK, match_.get(), context_.get());
    };
    const int result = search(0);
    // JIT-compiled code has a small stack, whereas the interpreter backtracks on the heap.
    return result == PCRE2_ERROR_JIT_STACKLIMIT ? search(PCRE2_NO_JIT) : result;
  }

  size_t start() const { return bounds_[0]; }
  size_t end() const { return bounds_[1]; }

 private:
  std::shared_ptr<pcre2_match_context> context_{pcre2_match_context_create(nullptr),
                                                pcre2_match_context_free};
  std::shared_ptr<pcre2_match_data> match_{pcre2_match_data_create(1, nullptr),
                                           pcre2_match_data_free};
  const PCRE2_SIZE* bounds_ = pcre2_get_ovector_pointer(match_.get());
};

}  // namespace

absl::StatusOr<Pattern> Pattern::Compile(std::string_view expression) {
  KEEL_ASSIGN_OR_RETURN(const std::string translated, ToPcre2(expression));
  int error = 0;
  PCRE2_SIZE error_offset = 0;
  pcre2_code* code =
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(translated.data()), translated.size(),
                    PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE, &error, &error_offset, nullptr);
  if (code == nullptr) {
    return InputError("cannot read the pattern ", Quoted(expression), ": ", ErrorText(error));
  }
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // If this fails, PCRE2 uses its interpreter.
  return Pattern({code, pcre2_code_free});
}

absl::StatusOr<Pattern> Pattern::Literal(std::string_view text) {
  std::string expression;
  for (const char byte : text) {
    if (absl::ascii_ispunct(byte)) expression += '\\';
    expression += byte;
  }
  return Compile(expression);
}

absl::Status Pattern::Split(std::string_view text, Pieces kind,
                            std::vector<std::string_view>& pieces) const {
  thread_local Matcher matcher;
  size_t done = 0;
  const auto cut = [&](size_t end, bool keep) {
    if (keep && end > done) pieces.push_back(text.substr(done, end - done));
    done = end;
  };
  for (size_t from = 0; from < text.size();) {
    const int result = matcher.Search(code_.get(), text, from);
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result < 0) return InputError("the tokenizer's pattern failed: ", ErrorText(result));
    if (kind != Pieces::kEndingWithMatches) cut(matcher.start(), kind != Pieces::kMatches);
    if (kind != Pieces::kStartingWithMatches) cut(matcher.end(), kind != Pieces::kGaps);
    from = matcher.end();
    const bool stalled = matcher.start() == matcher.end() && from < text.size();
    if (stalled) from += FirstCharacter(text.substr(from)).size;
  }
  cut(text.size(), kind != Pieces::kMatches);
  return absl::OkStatus();
}

}  // namespace keel
