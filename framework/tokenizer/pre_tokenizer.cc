#include "framework/tokenizer/pre_tokenizer.h"

#include <string>
#include <utility>

#include "framework/tokenizer/description.h"

namespace keel {
namespace {

// What the ByteLevel step's `use_regex` stands for: GPT-2's notion of a word.
constexpr std::string_view kWordPattern =
    R"('(?:[dmst]|ll|[rv]e)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+)";

}  // namespace

absl::StatusOr<PreTokenizer::Split> PreTokenizer::ReadSplit(const Json& step) {
  const std::string& type = Text(step.at("type"));
  std::string_view expression;
  Pattern::Gaps gaps = Pattern::Gaps::kKeep;
  if (type == "Digits") {
    expression = step.at("individual_digits").get<bool>() ? R"(\p{N})" : R"(\p{N}+)";
  } else if (type == "Split") {
    if (step.at("pattern").contains("String")) return Unsupported("Split at a String");
    expression = Text(step.at("pattern").at("Regex"));
    const std::string& behavior = Text(step.at("behavior"));
    if (behavior == "Removed" && step.at("invert").get<bool>()) {
      gaps = Pattern::Gaps::kDrop;
    } else if (behavior != "Isolated") {
      return Unsupported("Split with the behavior " + behavior);
    }
  } else {
    return Unsupported(type == "ByteLevel" ? "a step after ByteLevel" : type);
  }
  KEEL_ASSIGN_OR_RETURN(Pattern pattern, Pattern::Compile(expression));
  return Split{.pattern = std::move(pattern), .gaps = gaps};
}

absl::StatusOr<PreTokenizer> PreTokenizer::Read(const Json& stage) {
  const std::vector<const Json*> steps = StepsOf(stage, "pretokenizers");
  PreTokenizer result;
  for (const Json* step : steps) {
    if (step != steps.back() || step->at("type") != "ByteLevel") {
      KEEL_ASSIGN_OR_RETURN(Split split, ReadSplit(*step));
      result.splits_.push_back(std::move(split));
      continue;
    }
    result.add_prefix_space_ = step->at("add_prefix_space").get<bool>();
    if (step->value("use_regex", true)) {
      KEEL_ASSIGN_OR_RETURN(result.word_pattern_, Pattern::Compile(kWordPattern));
    }
    return result;
  }
  return Unsupported("a tokenizer without a ByteLevel step");
}

absl::Status PreTokenizer::ForEachWord(std::string_view text,
                                       const std::function<void(std::string_view)>& visit) const {
  if (text.empty()) return absl::OkStatus();
  std::vector<std::string_view> pieces = {text};
  for (const Split& split : splits_) {
    for (const std::string_view piece : std::exchange(pieces, {})) {
      KEEL_RETURN_IF_ERROR(split.pattern.Split(piece, split.gaps, pieces));
    }
  }

  std::string spaced;
  std::vector<std::string_view> words;
  for (std::string_view piece : pieces) {
    if (add_prefix_space_ && !piece.starts_with(' ')) {
      spaced = absl::StrCat(" ", piece);
      piece = spaced;
    }
    words.clear();
    if (word_pattern_) {
      KEEL_RETURN_IF_ERROR(word_pattern_->Split(piece, Pattern::Gaps::kKeep, words));
    } else {
      words.push_back(piece);
    }
    for (const std::string_view word : words) visit(word);
  }
  return absl::OkStatus();
}

}  // namespace keel
