#include "framework/input/data/inspect.h"

#include <algorithm>
#include <numeric>
#include <ostream>
#include <string_view>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "framework/core/base/text.h"

namespace keel {
namespace {

constexpr std::string_view kPromptLabel = "prompt";
constexpr std::string_view kColourOn = "\x1b[30;42m";  // Black on green, so that spaces show.
constexpr std::string_view kColourOff = "\x1b[0m";

std::string SequenceAsJson(const Example& example, size_t index) {
  const TokenSpan response = example.responses.empty() ? TokenSpan() : example.responses[index];
  std::vector<TokenId> ids(example.prompt.begin(), example.prompt.end());
  ids.insert(ids.end(), response.begin(), response.end());
  std::vector<int> scored(example.prompt.size(), 0);
  for (size_t i = 0; i < response.size(); ++i) scored.push_back(example.IsScored(index, i) ? 1 : 0);
  return absl::StrCat(R"({"ids": [)", absl::StrJoin(ids, ", "), R"(], "scored": [)",
                      absl::StrJoin(scored, ", "), "]}");
}

// Shows an example as a column of labels and a column of text.
class ExamplePrinter {
 public:
  ExamplePrinter(const Tokenizer* tokenizer, const std::vector<Column>& responses, bool colour)
      : tokenizer_(tokenizer), colour_(colour) {
    for (const Column& column : responses) {
      labels_.push_back(Printable(column.key));
      label_width_ = std::max(label_width_, labels_.back().size());
    }
  }

  void Print(const Example& example, std::ostream& out) const {
    out << Margin(kPromptLabel) << Show(example.prompt) << '\n';
    for (size_t i = 0; i < example.responses.size(); ++i) {
      const TokenSpan response = example.responses[i];
      // All responses from one list share that list's label.
      out << Margin(labels_[std::min(i, labels_.size() - 1)]);
      for (size_t begin = 0, end = 0; begin < response.size(); begin = end) {
        const bool scored = example.IsScored(i, begin);
        while (end < response.size() && example.IsScored(i, end) == scored) ++end;
        const TokenSpan run = response.subspan(begin, end - begin);
        if (tokenizer_ == nullptr && begin > 0) out << ' ';
        out << (!scored   ? Show(run)
                : colour_ ? Show(run, kColourOn, kColourOff)
                          : "[" + Show(run) + "]");
      }
      out << '\n';
    }
  }

 private:
  std::string Margin(std::string_view label) const {
    return absl::StrCat("  ", label, std::string(label_width_ - label.size() + 2, ' '));
  }

  std::string Spell(TokenSpan tokens) const {
    if (tokenizer_ == nullptr) return absl::StrJoin(tokens, " ");
    std::string text;
    for (const TokenId& id : tokens) {
      // A pre-tokenised row may have ids that the model knows and the tokenizer does not.
      const std::string bytes = tokenizer_->Decode({&id, 1});
      text += bytes.empty() ? absl::StrCat("<id ", id, ">") : bytes;
    }
    return text;
  }

  // Puts each line of the text between `on` and `off`. A newline is printed as \n and also breaks
  // the line.
  std::string Show(TokenSpan tokens, std::string_view on = "", std::string_view off = "") const {
    std::vector<std::string> lines = absl::StrSplit(Spell(tokens), '\n');
    for (std::string& line : lines) line = Printable(line);
    const std::string line_break = absl::StrCat("\\n", off, "\n", Margin(""), on);
    return absl::StrCat(on, absl::StrJoin(lines, line_break), off);
  }

  const Tokenizer* tokenizer_;
  bool colour_;
  std::vector<std::string> labels_;
  size_t label_width_ = kPromptLabel.size();
};

struct Lengths {
  std::vector<int64_t> prompts;
  std::vector<int64_t> responses;
  std::vector<int64_t> sequences;
  int64_t scored_tokens = 0;
};

Lengths Measure(const Dataset& examples) {
  Lengths lengths;
  for (int64_t i = 0; i < examples.size(); ++i) {
    const Example example = examples[i];
    lengths.prompts.push_back(std::ssize(example.prompt));
    if (example.responses.empty()) lengths.sequences.push_back(std::ssize(example.prompt));
    for (size_t j = 0; j < example.responses.size(); ++j) {
      const TokenSpan response = example.responses[j];
      lengths.responses.push_back(std::ssize(response));
      lengths.sequences.push_back(std::ssize(example.prompt) + std::ssize(response));
      lengths.scored_tokens += example.CountScored(j);
    }
  }
  return lengths;
}

int64_t Total(const std::vector<int64_t>& lengths) {
  return std::reduce(lengths.begin(), lengths.end());
}

void PrintDistribution(std::string_view label, std::vector<int64_t> lengths, std::ostream& out) {
  if (lengths.empty()) return;
  std::ranges::sort(lengths);
  // The nearest-rank method makes each percentile a length that actually occurs.
  const auto percentile = [&](size_t percent) {
    return lengths[(lengths.size() * percent + 99) / 100 - 1];
  };
  const double mean = static_cast<double>(Total(lengths)) / static_cast<double>(lengths.size());
  out << absl::StrFormat("%-14s %8d %8d %8.1f %8d %8d\n", label, lengths.front(), percentile(50),
                         mean, percentile(95), lengths.back());
}

void PrintStatistics(const LoadedData& data, std::ostream& out) {
  Lengths lengths = Measure(data.examples);
  const auto print_count = [&](std::string_view label, int64_t count) {
    out << absl::StrFormat("%-14s %17s\n", label, WithCommas(count));
  };
  print_count("Examples", data.examples.size());
  print_count("Tokens", Total(lengths.sequences));
  print_count("Scored tokens", lengths.scored_tokens);
  print_count("Truncated rows", data.truncated_rows);
  print_count("Dropped rows", data.dropped_rows);
  out << "\nLength              min   median     mean      p95      max\n";
  PrintDistribution("Prompts", std::move(lengths.prompts), out);
  PrintDistribution("Responses", std::move(lengths.responses), out);
  PrintDistribution("Sequences", std::move(lengths.sequences), out);
}

}  // namespace

void PrintExamplesAsJson(const Dataset& examples, std::ostream& out) {
  for (int64_t i = 0; i < examples.size() && out; ++i) {
    const Example example = examples[i];
    std::vector<std::string> sequences;
    sequences.resize(std::max<size_t>(example.responses.size(), 1));
    for (size_t j = 0; j < sequences.size(); ++j) sequences[j] = SequenceAsJson(example, j);
    out << R"({"sequences": [)" << absl::StrJoin(sequences, ", ") << "]}\n";
  }
}

void PrintExamples(const LoadedData& data, const Tokenizer* tokenizer,
                   const std::vector<Column>& responses, int64_t count, bool colour,
                   std::ostream& out) {
  const ExamplePrinter printer(tokenizer, responses, colour);
  for (int64_t i = 0; i < std::min(count, data.examples.size()); ++i) {
    out << "Example " << i + 1 << '\n';
    printer.Print(data.examples[i], out);
    out << '\n';
  }
  PrintStatistics(data, out);
}

std::string Summary(const LoadedData& data) {
  std::string summary = absl::StrCat(Counted(data.examples.size(), "example"), ", ",
                                     Counted(data.examples.tokens(), "token"));
  const int64_t too_long = data.dropped_as_too_long();
  if (data.truncated_rows > 0 || too_long > 0) {
    absl::StrAppend(&summary, "; ", Counted(data.truncated_rows, "row"), " truncated and ",
                    WithCommas(too_long), " dropped at data.max_length");
  }
  if (data.cut_documents > 0) {
    absl::StrAppend(&summary, "; ", Counted(data.cut_documents, "document"), " cut into pieces");
  }
  if (data.equal_pairs > 0) {
    absl::StrAppend(&summary, "; ", Counted(data.equal_pairs, "pair"), " dropped with equal sides");
  }
  if (data.unscored_rows > 0) {
    absl::StrAppend(&summary, "; ", Counted(data.unscored_rows, "row"),
                    " dropped with no token marked as scored");
  }
  if (data.empty_documents > 0) {
    absl::StrAppend(&summary, "; ", Counted(data.empty_documents, "document"),
                    " dropped with nothing to predict");
  }
  return summary;
}

}  // namespace keel
