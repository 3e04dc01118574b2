#include "framework/core/config/options.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "framework/core/base/hub_url.h"
#include "framework/core/base/text.h"
#include "framework/core/config/config_state.h"

namespace keel {
namespace {

using State = Config::State;
using Given = State::Given;

// Returns the option's value, or nullopt if the given value is not of the option's type.
using Reader = std::function<std::optional<Json>(const Given&)>;

void RecordError(State& state, std::string_view key, std::string_view problem) {
  const Given* given = state.Find(key);
  const std::string value =
      given == nullptr ? "" : " = " + Printable(given->text.value_or(SpellAsToml(given->value)));
  absl::Status& first = given == nullptr ? state.missing_value : state.wrong_value;
  first.Update(state.ErrorAt(key, absl::StrCat(key, value, " ", problem)));
}

Json Declare(State& state, State::Declared option, const Reader& read) {
  option.value = option.fallback;
  if (const Given* given = state.Find(option.key)) {
    if (std::optional<Json> value = read(*given)) {
      option.value = *std::move(value);
    } else {
      RecordError(state, option.key, "must be " + option.type);
    }
  }
  const auto earlier = std::ranges::find(state.declared, option.key, &State::Declared::key);
  if (earlier == state.declared.end()) return state.declared.emplace_back(std::move(option)).value;
  return (*earlier = std::move(option)).value;
}

// An override may spell a number in ways that TOML does not, such as ".5".
std::optional<double> AsNumber(const Json& value, const Given& given) {
  double number = NAN;
  if (value.is_number()) {
    number = value.get<double>();
  } else if (!value.is_string() || !given.text ||
             !absl::SimpleAtod(value.get<std::string>(), &number)) {
    return std::nullopt;
  }
  return std::isfinite(number) ? std::optional(number) : std::nullopt;
}

Reader NumberReader(bool (*in_range)(double)) {
  return [in_range](const Given& given) -> std::optional<Json> {
    const std::optional<double> number = AsNumber(given.value, given);
    if (!number || !in_range(*number)) return std::nullopt;
    return *number;
  };
}

std::optional<Json> ReadString(const Given& given) {
  if (given.value.is_string()) return given.value;
  if (given.text) return *given.text;
  return std::nullopt;
}

std::optional<Json> ReadStrings(const Given& given) {
  if (!given.value.is_array()) {
    const std::optional<Json> one = ReadString(given);
    if (!one) return std::nullopt;
    return *one == Json("") ? Json::array() : Json::array({*one});
  }
  if (!std::ranges::all_of(given.value, &Json::is_string)) return std::nullopt;
  return given.value;
}

std::string Absolute(const std::string& written, const Given& given) {
  if (written.empty()) return written;
  const char* home = std::getenv("HOME");
  const bool at_home = written.starts_with("~/") && home != nullptr;
  const fs::path path = at_home ? home + written.substr(1) : (given.folder / written).string();
  // Resolve only the folder. In a cache of symlinks, such as Hugging Face's, the link's own name
  // tells what kind of file it is.
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(path.parent_path(), error);
  return error ? path.string() : (folder / path.filename()).string();
}

bool LooksLikeHubId(std::string_view text) {
  text = text.substr(0, text.find('@'));  // A revision may follow.
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_./").find(c) != std::string_view::npos;
  };
  return !text.empty() && absl::ascii_isalnum(text.front()) && text.back() != '/' &&
         std::ranges::count(text, '/') <= 1 && std::ranges::all_of(text, allowed);
}

}  // namespace

std::string Options::FullKey(std::string_view key) const { return absl::StrCat(prefix_, key); }

bool Options::Bool(std::string_view key, bool fallback, std::string_view help) {
  return Declare(*config_->state_, {FullKey(key), "true or false", std::string(help), fallback},
                 [](const Given& given) -> std::optional<Json> {
                   if (!given.value.is_boolean()) return std::nullopt;
                   return given.value;
                 });
}

int64_t Options::Int(std::string_view key, int64_t fallback, IntRange range,
                     std::string_view help) {
  const bool bounded = range.max < kNoLimit;
  const std::string type = bounded ? absl::StrCat("an integer from ", range.min, " to ", range.max)
                                   : absl::StrCat("an integer of at least ", range.min);
  return Declare(*config_->state_, {FullKey(key), type, std::string(help), fallback},
                 [&](const Given& given) -> std::optional<Json> {
                   if (!given.value.is_number_integer()) return std::nullopt;
                   const auto value = given.value.get<int64_t>();
                   if (value > range.max) Refuse(key, absl::StrCat("must be at most ", range.max));
                   if (value < range.min || value > range.max) return std::nullopt;
                   return value;
                 });
}

std::vector<int64_t> Options::Ints(std::string_view key, IntRange range, std::string_view help) {
  const std::string type = absl::StrCat("a list of integers of at least ", range.min);
  return Declare(*config_->state_, {FullKey(key), type, std::string(help), Json::array()},
                 [&](const Given& given) -> std::optional<Json> {
                   const auto fits = [&](const Json& item) {
                     return item.is_number_integer() && item >= range.min && item <= range.max;
                   };
                   if (!given.value.is_array() || !std::ranges::all_of(given.value, fits)) {
                     return std::nullopt;
                   }
                   return given.value;
                 });
}

double Options::Number(std::string_view key, double fallback, std::string_view help) {
  return Declare(*config_->state_, {FullKey(key), "a number", std::string(help), fallback},
                 NumberReader([](double /*x*/) { return true; }));
}

double Options::Positive(std::string_view key, double fallback, std::string_view help) {
  return Declare(*config_->state_, {FullKey(key), "a number above 0", std::string(help), fallback},
                 NumberReader([](double x) { return x > 0; }));
}

double Options::NonNegative(std::string_view key, double fallback, std::string_view help) {
  return Declare(*config_->state_,
                 {FullKey(key), "a number of at least 0", std::string(help), fallback},
                 NumberReader([](double x) { return x >= 0; }));
}

double Options::Fraction(std::string_view key, double fallback, std::string_view help) {
  return Declare(*config_->state_,
                 {FullKey(key), "a number from 0 to 1", std::string(help), fallback},
                 NumberReader([](double x) { return x >= 0 && x <= 1; }));
}

std::vector<double> Options::Numbers(std::string_view key, const std::vector<double>& fallback,
                                     std::string_view help) {
  const std::string type = absl::StrCat("a list of ", fallback.size(), " numbers");
  return Declare(*config_->state_, {FullKey(key), type, std::string(help), fallback},
                 [&](const Given& given) -> std::optional<Json> {
                   if (!given.value.is_array() || given.value.size() != fallback.size()) {
                     return std::nullopt;
                   }
                   Json numbers = Json::array();
                   for (const Json& item : given.value) {
                     const std::optional<double> number = AsNumber(item, given);
                     if (!number) return std::nullopt;
                     numbers.push_back(*number);
                   }
                   return numbers;
                 });
}

std::string Options::String(std::string_view key, std::string_view fallback,
                            std::string_view help) {
  return Declare(*config_->state_, {FullKey(key), "a string", std::string(help), fallback},
                 ReadString);
}

std::string Options::Choice(std::string_view key, const std::vector<std::string>& choices,
                            std::string_view help) {
  std::vector<std::string> quoted(choices.size());
  std::ranges::transform(choices, quoted.begin(), Quoted);
  const std::string type = ListOf(quoted, "or");
  return Declare(*config_->state_, {FullKey(key), type, std::string(help), choices.front()},
                 [&](const Given& given) -> std::optional<Json> {
                   std::optional<Json> value = ReadString(given);
                   if (!value) return std::nullopt;
                   const auto text = value->get<std::string>();
                   if (std::ranges::count(choices, text) > 0) return value;
                   Refuse(key, absl::StrCat("must be ", type, DidYouMean(text, choices)));
                   return std::nullopt;
                 });
}

std::vector<std::string> Options::Strings(std::string_view key,
                                          const std::vector<std::string>& fallback,
                                          std::string_view help) {
  return Declare(*config_->state_, {FullKey(key), "a list of strings", std::string(help), fallback},
                 ReadStrings);
}

std::string Options::Path(std::string_view key, std::string_view help) {
  return Declare(*config_->state_, {FullKey(key), "a path", std::string(help), ""},
                 [](const Given& given) -> std::optional<Json> {
                   const std::optional<Json> written = ReadString(given);
                   if (!written) return std::nullopt;
                   return Absolute(*written, given);
                 });
}

std::string Options::OutputPath(std::string_view key, std::string_view help) {
  const auto given = config_->state_->given.find(FullKey(key));
  if (given != config_->state_->given.end()) given->second.folder = fs::current_path();
  return Path(key, help);
}

std::vector<std::string> Options::Paths(std::string_view key, std::string_view help) {
  return Declare(*config_->state_,
                 {FullKey(key), "a path or a list of paths", std::string(help), Json::array()},
                 [](const Given& given) -> std::optional<Json> {
                   std::optional<Json> paths = ReadStrings(given);
                   if (!paths) return std::nullopt;
                   for (Json& path : *paths) {
                     if (!IsHubUrl(path.get<std::string>())) path = Absolute(path, given);
                   }
                   return paths;
                 });
}

std::string Options::PathOrHubId(std::string_view key, std::string_view help) {
  return Declare(*config_->state_, {FullKey(key), "a path or a hub id", std::string(help), ""},
                 [](const Given& given) -> std::optional<Json> {
                   const std::optional<Json> value = ReadString(given);
                   if (!value) return std::nullopt;
                   const auto written = value->get<std::string>();
                   const std::string path = Absolute(written, given);
                   return LooksLikeHubId(written) && !Exists(path) ? written : path;
                 });
}

bool Options::Has(std::string_view key) const {
  const State& state = *config_->state_;
  const std::string table = FullKey(key) + ".";
  const auto next = state.given.lower_bound(table);
  return state.Find(FullKey(key)) != nullptr ||
         (next != state.given.end() && next->first.starts_with(table));
}

bool Options::HasList(std::string_view key) const {
  const Given* given = config_->state_->Find(FullKey(key));
  return given != nullptr && given->value.is_array();
}

Options Options::Table(std::string_view key) const { return {config_, FullKey(key) + "."}; }

void Options::Refuse(std::string_view key, std::string_view problem) {
  RecordError(*config_->state_, FullKey(key), problem);
}

}  // namespace keel
