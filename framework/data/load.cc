#include "framework/data/load.h"

#include <algorithm>
#include <deque>
#include <future>
#include <string_view>

#include "framework/base/machine.h"
#include "framework/base/range.h"
#include "framework/base/text.h"
#include "framework/data/format.h"
#include "framework/data/row_encoder.h"
#include "framework/data/sources.h"
#include "framework/registry/registry.h"

namespace keel {
namespace {

// One token to predict from, and one to predict.
constexpr int64_t kShortestSequence = 2;

Column ReadColumn(Options& options, const std::string& name, std::string_view help) {
  const std::string option = name + "_key";
  return {.key = options.String(option, name, help),
          .ids_key = name + "_ids",
          .option = "data." + option};
}

// Cuts each response on its own, so a long one costs the others nothing.
void AddWithinLength(OwnedExample example, int64_t max_length, LoadedData& data) {
  const int64_t room = max_length - std::ssize(example.prompt);
  if (room <= 0) {
    ++data.dropped_rows;
    return;
  }
  bool truncated = false;
  for (size_t i = 0; i < example.responses.size(); ++i) {
    const int64_t excess = std::ssize(example.responses[i]) - room;
    if (excess <= 0) continue;
    example.KeepTargets(i, Indices({0, example.targets(i) - excess}));
    truncated = true;
  }
  if (truncated) ++data.truncated_rows;
  example.Visit([&](const Example& view) { data.examples.Add(view); });
}

absl::StatusOr<LoadedData> LoadBlock(const RowBlock& block, const RowEncoder& encoder,
                                     int64_t max_length) {
  LoadedData data = {Dataset(encoder.rules().numbers)};
  KEEL_RETURN_IF_ERROR(block([&](const Row& row) -> absl::Status {
    KEEL_ASSIGN_OR_RETURN(OwnedExample example, encoder.Encode(row));
    AddWithinLength(std::move(example), max_length, data);
    return absl::OkStatus();
  }));
  return data;
}

void Append(const LoadedData& part, LoadedData& whole) {
  for (int64_t i = 0; i < part.examples.size(); ++i) whole.examples.Add(part.examples[i]);
  whole.truncated_rows += part.truncated_rows;
  whole.dropped_rows += part.dropped_rows;
}

// One block a core is in flight. Results are taken in file order, and so is the first error.
absl::Status LoadBlocks(const std::vector<RowBlock>& blocks, const RowEncoder& encoder,
                        int64_t max_length, LoadedData& data) {
  const int cores = AvailableCores();
  std::deque<std::future<absl::StatusOr<LoadedData>>> in_flight;
  for (auto next = blocks.begin(); next != blocks.end() || !in_flight.empty();) {
    for (; next != blocks.end() && std::ssize(in_flight) < cores; ++next) {
      in_flight.push_back(std::async(std::launch::async, LoadBlock, std::cref(*next),
                                     std::cref(encoder), max_length));
    }
    KEEL_ASSIGN_OR_RETURN(const LoadedData part, in_flight.front().get());
    in_flight.pop_front();
    Append(part, data);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<RowBlock>> BlocksOf(const std::string& source,
                                               const DataFormat& format) {
  KEEL_ASSIGN_OR_RETURN(const std::vector<fs::path> files, FilesOf(source));
  std::vector<RowBlock> blocks;
  for (const fs::path& file : files) {
    KEEL_ASSIGN_OR_RETURN(std::vector<RowBlock> more, format.Split(file));
    std::ranges::move(more, std::back_inserter(blocks));
  }
  return blocks;
}

absl::Status NoUsableRow(const std::string& source, int64_t dropped_rows, int64_t max_length) {
  if (dropped_rows == 0) return InputError(Printable(source), " has no rows");
  return InputError(
      Printable(source), " has no usable row: every prompt fills data.max_length = ", max_length,
      " and leaves no room for a response (", Counted(dropped_rows, "row"), " dropped)");
}

}  // namespace

absl::StatusOr<DataSettings> DataSettings::Read(Options options) {
  DataSettings settings;
  settings.train = options.Paths("train", "The training rows: a file, a glob or a list of them");
  settings.eval = options.Paths("eval", "The evaluation rows: a file, a glob or a list of them");
  const std::string format = options.String("format", "jsonl", "The format of the files");
  settings.tokenizer = options.PathOrHubId(
      "tokenizer", "A folder with tokenizer.json, or a hub id; by default the model's");
  settings.prompt = ReadColumn(options, "prompt", "The key of a row's prompt");
  settings.response = ReadColumn(options, "response", "The key of a row's single response");
  settings.chosen = ReadColumn(options, "chosen", "The key of a pair's preferred response");
  settings.rejected = ReadColumn(options, "rejected", "The key of a pair's other response");
  settings.responses = ReadColumn(options, "responses", "The key of a list of rollouts");
  settings.responses.is_list = true;
  settings.max_length = options.Int("max_length", 4096, {.min = kShortestSequence},
                                    "The most tokens in a prompt and one response together");
  settings.shuffle =
      options.Bool("shuffle", true, "Whether each epoch has a new order; false gives file order");

  auto made = Registry<DataFormat>::Make(format, options);
  if (!made.ok()) return WithContext(made.status(), "data.format");
  settings.format = *std::move(made);
  return settings;
}

std::vector<Column> DataSettings::ResponseColumns(Responses shape) const {
  if (shape == Responses::kPair) return {chosen, rejected};
  return {shape == Responses::kGroup ? responses : response};
}

absl::StatusOr<LoadedData> LoadData(const std::vector<std::string>& sources,
                                    const DataSettings& settings, const RowRules& rules) {
  KEEL_CHECK(settings.format != nullptr && settings.max_length >= kShortestSequence);
  if (sources.empty()) return InputError("no data file is given");
  const RowEncoder encoder(settings.prompt, rules);
  LoadedData data = {Dataset(rules.numbers)};
  for (const std::string& source : sources) {
    const int64_t examples_before = data.examples.size();
    const int64_t dropped_before = data.dropped_rows;
    KEEL_ASSIGN_OR_RETURN(const std::vector<RowBlock> blocks, BlocksOf(source, *settings.format));
    KEEL_RETURN_IF_ERROR(LoadBlocks(blocks, encoder, settings.max_length, data));
    if (data.examples.size() == examples_before) {
      return NoUsableRow(source, data.dropped_rows - dropped_before, settings.max_length);
    }
  }
  return data;
}

}  // namespace keel
