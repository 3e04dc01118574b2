#include "framework/input/tokenizer/pre_tokenizer.h"

#include <utility>

#include "framework/input/tokenizer/description.h"
#include "framework/input/tokenizer/unicode.h"

namespace keel {
namespace {

using Pieces = Pattern::Pieces;

// GPT-2's pattern for a word, which the ByteLevel step applies if `use_regex` is set.
constexpr std::string_view kWordPattern =
    R"('(?:[dmst]|ll|[rv]e)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+)";

absl::StatusOr<Pieces> ReadBehavior(const Json& split) {
  const std::string& behavior = Text(split.at("behavior"));
  const bool invert = split.at("invert").get<bool>();
  if (behavior == "Isolated") return Pieces::kMatchesAndGaps;
  if (behavior == "Removed") return invert ? Pieces::kMatches : Pieces::kGaps;
  if (!invert && split.at("pattern").contains("String")) {
    if (behavior == "MergedWithPrevious") return Pieces::kEndingWithMatches;
    if (behavior == "MergedWithNext") return Pieces::kStartingWithMatches;
  }
  return Unsupported("this Split with the behavior " + behavior);
}

absl::StatusOr<Pattern> ReadPattern(const Json& pattern) {
  if (!pattern.contains("String")) return Pattern::Compile(Text(pattern.at("Regex")));
  if (Text(pattern.at("String")).empty()) return Unsupported("Split at an empty String");
  return Pattern::Literal(Text(pattern.at("String")));
}

}  // namespace

absl::StatusOr<PreTokenizer> PreTokenizer::Read(const Json& stage) {
  const std::vector<const Json*> steps = StepsOf(stage, "pretokenizers");
  PreTokenizer result;
  for (const Json* step : steps) {
    const std::string& type = Text(step->at("type"));
    if (type == "ByteLevel") {
      if (step != steps.back()) return Unsupported("a step after ByteLevel");
      KEEL_RETURN_IF_ERROR(result.ReadByteLevel(*step));
    } else if (type == "Metaspace") {
      if (steps.size() > 1) return Unsupported("Metaspace among other steps");
      KEEL_RETURN_IF_ERROR(result.ReadMetaspace(*step));
    } else {
      KEEL_ASSIGN_OR_RETURN(Split split, ReadSplit(*step));
      result.splits_.push_back(std::move(split));
    }
  }
  return result;
}

absl::StatusOr<PreTokenizer::Split> PreTokenizer::ReadSplit(const Json& step) {
  const std::string& type = Text(step.at("type"));
  if (type == "Digits") {
    const bool each = step.at("individual_digits").get<bool>();
    KEEL_ASSIGN_OR_RETURN(Pattern digits, Pattern::Compile(each ? R"(\p{N})" : R"(\p{N}+)"));
    return Split{.pattern = std::move(digits), .pieces = Pieces::kMatchesAndGaps};
  }
  if (type != "Split") return Unsupported(type);
  KEEL_ASSIGN_OR_RETURN(Pattern pattern, ReadPattern(step.at("pattern")));
  KEEL_ASSIGN_OR_RETURN(const Pieces pieces, ReadBehavior(step));
  return Split{.pattern = std::move(pattern), .pieces = pieces};
}

absl::Status PreTokenizer::ReadByteLevel(const Json& step) {
  letters_ = Letters::kBytes;
  if (step.at("add_prefix_space").get<bool>()) prefix_ = Prefix::kAlways;
  if (step.value("use_regex", true)) {
    KEEL_ASSIGN_OR_RETURN(Pattern words, Pattern::Compile(kWordPattern));
    last_split_ = {.pattern = std::move(words), .pieces = Pieces::kMatchesAndGaps};
  }
  return absl::OkStatus();
}

absl::Status PreTokenizer::ReadMetaspace(const Json& step) {
  space_ = Text(step.at("replacement"));
  if (space_.empty() || FirstCharacter(space_).size != space_.size()) {
    return InputError("the replacement of Metaspace must be one character");
  }
  // Early files have add_prefix_space instead.
  const std::string scheme =
      step.value("prepend_scheme", step.value("add_prefix_space", true) ? "always" : "never");
  if (scheme == "always") {
    prefix_ = Prefix::kAlways;
  } else if (scheme == "first") {
    prefix_ = Prefix::kFirst;
  } else if (scheme != "never") {
    return Unsupported("the prepend_scheme " + scheme);
  }
  if (step.value("split", true)) {
    KEEL_ASSIGN_OR_RETURN(Pattern space, Pattern::Literal(space_));
    last_split_ = {.pattern = std::move(space), .pieces = Pieces::kStartingWithMatches};
  }
  return absl::OkStatus();
}

absl::StatusOr<PreTokenizer::Result> PreTokenizer::Apply(std::string_view text,
                                                         Preceded preceded) const {
  if (text.empty()) return Result();
  const auto cut = [](const Split& split, std::vector<std::string_view>& pieces) -> absl::Status {
    for (const std::string_view piece : std::exchange(pieces, {})) {
      KEEL_RETURN_IF_ERROR(split.pattern.Split(piece, split.pieces, pieces));
    }
    return absl::OkStatus();
  };
  std::vector<std::string_view> pieces = {text};
  for (const Split& split : splits_) KEEL_RETURN_IF_ERROR(cut(split, pieces));
  Result result = WriteSpaces(text, pieces, preceded);
  if (last_split_) KEEL_RETURN_IF_ERROR(cut(*last_split_, result.words));
  return result;
}

PreTokenizer::Result PreTokenizer::WriteSpaces(std::string_view text,
                                               const std::vector<std::string_view>& pieces,
                                               Preceded preceded) const {
  const bool prefixed =
      prefix_ == Prefix::kAlways || (prefix_ == Prefix::kFirst && preceded == Preceded::kByNothing);
  Result result;
  RewrittenText& spaced = result.spaced;
  std::vector<size_t> sizes;
  sizes.reserve(pieces.size());
  size_t done = 0;
  for (const std::string_view piece : pieces) {
    const size_t start = piece.data() - text.data();
    if (start > done) spaced.Replace(text.substr(done, start - done), "");
    done = start + piece.size();
    const size_t begin = spaced.text().size();
    const bool continues = start == 0 && preceded == Preceded::kByText;
    if (prefixed && !continues && !piece.starts_with(' ') && !piece.starts_with(space_))
      spaced.Insert(space_);
    spaced.ReplaceEach(piece, " ", space_);
    sizes.push_back(spaced.text().size() - begin);
  }
  result.words.reserve(sizes.size());
  for (std::string_view rest = spaced.text(); const size_t size : sizes) {
    result.words.push_back(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  return result;
}

}  // namespace keel
