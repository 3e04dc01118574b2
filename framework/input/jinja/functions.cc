// The global functions, except namespace(), which is in the interpreter because that owns the
// results.
#include <array>
#include <ctime>

#include <absl/strings/str_replace.h>

#include "framework/input/jinja/bounds.h"
#include "framework/input/jinja/builtins.h"
#include "framework/input/jinja/error.h"
#include "framework/input/jinja/printing.h"

namespace keel::jinja {
namespace {

constexpr size_t kLongestRange = 100'000;  // As in Jinja's sandbox.

Value Range(const Value&, const Arguments& arguments) {
  const auto [first, second, third] =
      arguments.Bind({{"start"}, {"stop", Value::Int(0)}, {"step", Value::Int(1)}});
  const bool from_zero = arguments.positional.size() == 1;
  const int64_t stop = (from_zero ? first : second).integer();
  const int64_t step = third.integer();
  if (step == 0) Fail("a range's step is zero");
  Items numbers;
  for (int64_t i = from_zero ? 0 : first.integer(); step > 0 ? i < stop : i > stop;) {
    if (numbers.size() == kLongestRange) Fail("a range has more than ", kLongestRange, " items");
    numbers.push_back(Value::Int(i));
    if (__builtin_add_overflow(i, step, &i)) break;
  }
  return Value::Sequence(Kind::kRange, std::move(numbers));
}

Value Dict(const Value&, const Arguments& arguments) { return Value::Dict(EntriesOf(arguments)); }

Value RaiseException(const Value&, const Arguments& arguments) {
  const auto [message] = arguments.Bind({{"message"}});
  Fail("the template says: ", ToString(message).text());
}

Value StrftimeNow(const Value&, const Arguments& arguments) {
  const auto [format] = arguments.Bind({{"format"}});
  ChargeForText(format.text().size());
  // Python's datetime.now() has no time zone, so %z and %Z are empty. The trailing space
  // distinguishes an empty result from a failure of strftime.
  const std::string pattern =
      absl::StrReplaceAll(format.text(), {{"%%", "%%"}, {"%z", ""}, {"%Z", ""}}) + " ";
  if (pattern.find("%f") != std::string::npos) Unsupported("\"%f\" in a date");
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  std::array<char, 1024> text{};
  const size_t size = std::strftime(text.data(), text.size(), pattern.c_str(), &local);
  if (size == 0) Fail("the date is too long");
  return Value::String({text.data(), size - 1});
}

}  // namespace

const Builtins& Functions() {
  static const Builtins functions = {
      {"dict", Dict},
      {"raise_exception", RaiseException},
      {"range", Range},
      {"strftime_now", StrftimeNow},
  };
  return functions;
}

}  // namespace keel::jinja
