#include "framework/input/data/load.h"

#include <algorithm>
#include <set>
#include <string_view>

#include "framework/core/base/digest.h"
#include "framework/core/base/text.h"
#include "framework/core/registry/registry.h"
#include "framework/input/data/cache/cache.h"
#include "framework/input/data/cache/fill.h"
#include "framework/input/data/cache/key.h"
#include "framework/input/data/format.h"
#include "framework/input/data/row_encoder.h"
#include "framework/input/data/sources.h"

namespace keel {
namespace {

// A sequence needs at least one input token and one token to predict.
constexpr int64_t kShortestSequence = 2;

// The default is "none" rather than a list, because a list in a resolved config would become
// invalid when the number of sources is changed.
std::vector<double> ReadWeights(Options& options, size_t sources) {
  constexpr std::string_view kHelp =
      "The relative share of each source of data.train in a batch, such as [3, 1]. "
      R"("none" concatenates the sources)";
  if (!options.HasList("weights")) {
    if (options.String("weights", "none", kHelp) != "none") {
      options.Refuse("weights",
                     R"(must be a list with a number for each of data.train, or "none")");
    }
    return {};
  }
  std::vector<double> weights = options.Numbers("weights", std::vector(sources, 1.0), kHelp);
  if (std::ranges::any_of(weights, [](double weight) { return weight <= 0; })) {
    options.Refuse("weights", "must all be above 0; to leave a source out, take it off data.train");
  }
  return weights;
}

Overflow ReadOverflow(Options& options) {
  const std::string choice =
      options.Choice("overflow", {"truncate", "drop", "refuse"},
                     "What to do with a row that is longer than data.max_length");
  if (choice == "drop") return Overflow::kDrop;
  return choice == "refuse" ? Overflow::kRefuse : Overflow::kTruncate;
}

absl::Status NoUsableRow(const std::string& source, const LengthCounts& counts,
                         const DataSettings& settings) {
  if (counts.dropped_rows == 0) return InputError(Printable(source), " has no rows");
  const std::string limit = absl::StrCat("data.max_length = ", settings.max_length);
  std::string cause = "every prompt fills " + limit + " and leaves no room for a response";
  if (settings.overflow == Overflow::kDrop) cause = "every row is over " + limit;
  if (counts.equal_pairs == counts.dropped_rows) cause = "the two sides of every pair are the same";
  if (counts.unscored_rows == counts.dropped_rows) cause = "every token is marked as not scored";
  if (counts.empty_documents == counts.dropped_rows) cause = "no document has a token to predict";
  return InputError(Printable(source), " has no usable row: ", cause, " (",
                    Counted(counts.dropped_rows, "row"), " dropped)");
}

// Removes matches that refer to the same data, such as the .bin and .idx of one Megatron data set.
std::vector<fs::path> Distinct(const std::vector<fs::path>& matches, const DataFormat& format) {
  std::set<std::vector<fs::path>> seen;
  std::vector<fs::path> files;
  for (const fs::path& match : matches) {
    if (seen.insert(format.FilesRead(match)).second) files.push_back(match);
  }
  return files;
}

absl::Status AddSource(const std::string& source, const DataSettings& settings,
                       const RowRules& rules, const RowEncoder& encoder, const TokenCache& cache,
                       LoadedData& data) {
  KEEL_ASSIGN_OR_RETURN(const std::vector<fs::path> matches, FilesOf(source));
  const std::vector<fs::path> files = Distinct(matches, *settings.format);
  const auto current_key = [&] { return EntryKey(files, settings, rules, cache.digests()); };
  KEEL_ASSIGN_OR_RETURN(const std::string key, current_key());
  const auto fill = [&](const PartSink& sink) -> absl::Status {
    KEEL_RETURN_IF_ERROR(EncodeFiles(files, settings, encoder, sink));
    if (settings.cache_folder.empty()) return absl::OkStatus();
    // Later runs trust the key, so check that the inputs did not change while they were being read.
    KEEL_ASSIGN_OR_RETURN(const std::string key_after, current_key());
    if (key_after == key) return absl::OkStatus();
    return InputError(Printable(source), " or the tokenizer changed while it was being read");
  };
  KEEL_ASSIGN_OR_RETURN(CacheEntry entry, cache.Get(key, fill, data.notes));

  const EntryTotals totals = entry.totals();
  if (totals.examples == 0) return NoUsableRow(source, totals.lengths, settings);
  data += totals.lengths;
  data.report += entry.report();
  data.examples.Append(std::make_shared<const CacheEntry>(std::move(entry)));
  data.source_sizes.push_back(totals.examples);
  data.digest = Digest().Add(data.digest).Add(key).Hex();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<DataSettings> DataSettings::Read(Options options) {
  DataSettings settings;
  settings.train = options.Paths("train", "The training data: a file, a glob or a list of them");
  settings.weights = ReadWeights(options, settings.train.size());
  settings.eval = options.Paths("eval", "The evaluation data: a file, a glob or a list of them");
  settings.eval_fraction = options.Fraction(
      "eval_fraction", 0,
      "The fraction of data.train to hold out for evaluation, instead of giving data.eval");
  if (settings.eval_fraction == 1) options.Refuse("eval_fraction", "leaves nothing to train on");
  if (settings.eval_fraction > 0 && !settings.eval.empty())
    options.Refuse("eval_fraction", "cannot be given with data.eval");
  const std::string format =
      options.String("format", "auto", "The file format of the training and evaluation data");
  settings.tokenizer = options.PathOrHubId(
      "tokenizer",
      "The tokenizer: a folder with tokenizer.json, or a hub id; by default the model's");
  settings.chat_template = options.PathOrHubId(
      "chat_template",
      "The chat template: a file of Jinja, or the folder or hub id of a model that has one; by "
      "default the tokenizer's");
  settings.added_tokens =
      options.Strings("added_tokens", {},
                      "Tokens to add to the tokenizer, such as the tags of a new chat template. "
                      "The model's embeddings grow to hold them");
  if (std::ranges::count(settings.added_tokens, "") > 0) {
    options.Refuse("added_tokens", "must not hold an empty token");
  }
  static_cast<RowSettings&>(settings) = RowSettings::Read(options);
  settings.max_length = options.Int("max_length", 4096, {.min = kShortestSequence},
                                    "The maximum number of tokens in a prompt plus one response");
  settings.overflow = ReadOverflow(options);
  settings.shuffle = options.Bool(
      "shuffle", true, "Whether to reshuffle the examples every epoch; false keeps file order");

  auto made = Registry<DataFormat>::Make(format, options);
  if (!made.ok()) return WithContext(made.status(), "data.format");
  settings.format = *std::move(made);
  return settings;
}

absl::StatusOr<LoadedData> LoadData(const std::vector<std::string>& sources,
                                    const DataSettings& settings, const RowRules& rules) {
  KEEL_CHECK(settings.format != nullptr && settings.max_length >= kShortestSequence);
  if (sources.empty()) return InputError("no data file is given");
  KEEL_ASSIGN_OR_RETURN(const TokenCache cache,
                        TokenCache::In(settings.cache_folder, settings.cache_gib << 30));
  // A refusal gives the row's length, so only then is every token of a long row needed.
  const RowEncoder encoder(
      settings, rules,
      settings.overflow == Overflow::kRefuse ? Tokenizer::kAllTokens : settings.max_length);
  LoadedData data;
  data.examples = Dataset(rules.numbers);
  for (const std::string& source : sources) {
    KEEL_RETURN_IF_ERROR(AddSource(source, settings, rules, encoder, cache, data));
  }
  return data;
}

}  // namespace keel
