// Writes the quick start's tokenizer and rows, the same on every machine.
//
// The task is to sort digits, which a two-layer model learns in a few hundred steps:
//   {"prompt": "sort 4 9 1 7:", "response": " 1 4 7 9"}
#include <algorithm>
#include <cstdint>
#include <exception>
#include <iostream>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "framework/core/base/files.h"
#include "framework/core/base/random.h"
#include "framework/core/base/status.h"

namespace keel {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr int kByteCount = 256;
constexpr std::string_view kEndToken = "<|end|>";

// A byte-level vocabulary spells a visible byte as the character with that code. The other bytes
// take the codes from 256 up, in order.
OrderedJson ByteVocabulary() {
  OrderedJson vocabulary;
  int next_spare_code = kByteCount;
  for (int byte = 0; byte < kByteCount; ++byte) {
    const bool visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    const int code = visible ? byte : next_spare_code++;
    const std::string utf8 = code < 0x80 ? std::string{static_cast<char>(code)}
                                         : std::string{static_cast<char>(0xC0 | (code >> 6)),
                                                       static_cast<char>(0x80 | (code & 0x3F))};
    vocabulary[utf8] = byte;
  }
  return vocabulary;
}

// Each byte is its own id, and the end token comes after them.
absl::Status WriteTokenizer(const fs::path& folder) {
  const OrderedJson byte_level = {{"type", "ByteLevel"},
                                  {"add_prefix_space", false},
                                  {"trim_offsets", false},
                                  {"use_regex", false}};
  const OrderedJson end_token = {{"id", kByteCount}, {"content", kEndToken}, {"single_word", false},
                                 {"lstrip", false},  {"rstrip", false},      {"normalized", false},
                                 {"special", true}};
  const OrderedJson tokenizer = {
      {"version", "1.0"},
      {"added_tokens", OrderedJson::array({end_token})},
      {"pre_tokenizer", byte_level},
      {"decoder", byte_level},
      {"model", {{"type", "BPE"}, {"vocab", ByteVocabulary()}, {"merges", OrderedJson::array()}}}};
  const OrderedJson config = {{"tokenizer_class", "PreTrainedTokenizerFast"},
                              {"eos_token", kEndToken}};
  KEEL_RETURN_IF_ERROR(CreateFolders(folder));
  KEEL_RETURN_IF_ERROR(WriteFile(folder / "tokenizer.json", tokenizer.dump(2) + "\n"));
  return WriteFile(folder / "tokenizer_config.json", config.dump(2) + "\n");
}

// "491" gives " 4 9 1".
std::string Spaced(std::string_view digits) {
  std::string text;
  for (const char digit : digits) text += {' ', digit};
  return text;
}

enum class Shape : uint8_t { kResponse, kPair };

class SortingTask {
 public:
  // Call this first: it holds out its prompts, so that no later row repeats one of them.
  std::string EvaluationRows(Shape shape, int count) { return Rows(shape, count, true); }
  std::string TrainingRows(Shape shape, int count) { return Rows(shape, count, false); }

  // Returns a prompt with its answer for each list of three digits that is, or is not, held out.
  std::string ShortPrompts(bool set_aside) {
    std::string lines;
    for (int number = 1000; number < 2000; ++number) {
      const std::string digits = std::to_string(number).substr(1);
      if (set_aside_.contains(digits) != set_aside) continue;
      const OrderedJson row = Row(Shape::kResponse, digits);
      lines += OrderedJson{{"prompt", row["prompt"]}, {"answer", row["response"]}}.dump() + "\n";
    }
    return lines;
  }

 private:
  std::string Rows(Shape shape, int count, bool set_aside) {
    std::string lines;
    for (int i = 0; i < count; ++i) {
      std::string digits = Digits();
      while (set_aside_.contains(digits)) digits = Digits();
      if (set_aside) set_aside_.insert(digits);
      lines += Row(shape, digits).dump() + "\n";
    }
    return lines;
  }

  OrderedJson Row(Shape shape, std::string digits) {
    const std::string prompt = "sort" + Spaced(digits) + ":";
    std::ranges::sort(digits);
    if (shape == Shape::kResponse) return {{"prompt", prompt}, {"response", Spaced(digits)}};
    return {
        {"prompt", prompt}, {"chosen", Spaced(digits)}, {"rejected", Spaced(WrongAnswer(digits))}};
  }

  // Returns three to seven random digits.
  std::string Digits() {
    std::string digits(3 + Below(5), '0');
    for (char& digit : digits) digit = static_cast<char>('0' + Below(10));
    return digits;
  }

  // Makes a wrong answer, by swapping two unequal neighbours or leaving a digit out.
  std::string WrongAnswer(std::string sorted) {
    std::vector<size_t> rises;
    for (size_t i = 1; i < sorted.size(); ++i) {
      if (sorted[i - 1] != sorted[i]) rises.push_back(i);
    }
    if (rises.empty() || Below(2) == 0) return sorted.erase(Below(sorted.size()), 1);
    const size_t at = rises[Below(rises.size())];
    std::swap(sorted[at - 1], sorted[at]);
    return sorted;
  }

  size_t Below(size_t limit) { return random_.Bits(draws_++) % limit; }

  RandomStream random_{0, "quick start"};
  uint64_t draws_ = 0;
  std::set<std::string> set_aside_;
};

absl::Status WriteData(const fs::path& folder) {
  KEEL_RETURN_IF_ERROR(WriteTokenizer(folder / "tokenizer"));
  SortingTask task;
  KEEL_RETURN_IF_ERROR(
      WriteFile(folder / "sft_eval.jsonl", task.EvaluationRows(Shape::kResponse, 256)));
  KEEL_RETURN_IF_ERROR(
      WriteFile(folder / "pairs_eval.jsonl", task.EvaluationRows(Shape::kPair, 128)));
  KEEL_RETURN_IF_ERROR(
      WriteFile(folder / "sft_train.jsonl", task.TrainingRows(Shape::kResponse, 4096)));
  KEEL_RETURN_IF_ERROR(
      WriteFile(folder / "pairs_train.jsonl", task.TrainingRows(Shape::kPair, 1024)));
  KEEL_RETURN_IF_ERROR(
      WriteFile(folder / "prompts_eval.jsonl", task.ShortPrompts(/*set_aside=*/true)));
  return WriteFile(folder / "prompts_train.jsonl", task.ShortPrompts(/*set_aside=*/false));
}

}  // namespace
}  // namespace keel

int main(int argc, char** argv) try {
  if (argc != 2 || argv[1][0] == '-' || argv[1][0] == '\0') {
    std::cerr << "usage: keel_quickstart_data FOLDER\n";
    return 2;
  }
  const absl::Status status = keel::WriteData(argv[1]);
  if (!status.ok()) std::cerr << "error: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
