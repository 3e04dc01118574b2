#include "framework/verify/shrink.h"

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

namespace keel {
namespace {

constexpr int64_t kLongestSequence = 48;

absl::Status SetModel(const Job& job, const ModelShape& shape, Config& config) {
  config.Erase("model");
  config.Erase("reference");
  config.Erase("parallel.chunk_layers");
  Json options = job.model.options();
  options.erase("model_type");
  options.erase("architectures");
  options["name"] = job.model.type();
  for (const auto& [key, value] : job.model.architecture()->OptionsFor(shape)) options[key] = value;
  const Json flat = options.flatten();
  for (const auto& [pointer, value] : flat.items()) {
    KEEL_RETURN_IF_ERROR(config.Override(
        absl::StrCat("model", absl::StrReplaceAll(pointer, {{"/", "."}}), "=", value.dump())));
  }
  return absl::OkStatus();
}

// The first rows, each part cut by the same factor so that they stay as ragged as they were.
// Returns that factor.
absl::StatusOr<int64_t> WriteRows(const Job& job, int64_t count, const fs::path& file) {
  const Dataset& examples = job.train.examples;
  count = std::min(count, examples.size());
  int64_t factor = 1;
  for (int64_t i = 0; i < count; ++i) {
    const Example example = examples[i];
    for (const TokenSpan response : example.responses) {
      factor = std::max(
          factor, DivideRoundingUp(example.prompt.size() + response.size(), kLongestSequence));
    }
  }
  // A response keeps two tokens, so that it has a target even without a prompt.
  const auto cut = [&](TokenSpan part) {
    const auto kept = std::max<size_t>(DivideRoundingUp(part.size(), factor), 2);
    return std::vector(part.end() - std::min(kept, part.size()), part.end());
  };
  const DataSettings& data = job.settings.data;
  const std::vector<Column> columns = job.settings.loop.trainer->ResponseColumns(data);
  std::string rows;
  for (int64_t i = 0; i < count; ++i) {
    const Example example = examples[i];
    Json row = {{data.prompt.ids_key, cut(example.prompt)}};
    for (size_t j = 0; j < columns.size(); ++j) row[columns[j].ids_key] = cut(example.responses[j]);
    absl::StrAppend(&rows, row.dump(), "\n");
  }
  KEEL_RETURN_IF_ERROR(WriteFile(file, rows));
  return factor;
}

}  // namespace

absl::StatusOr<Shrunk> Shrink(const Job& job, int chunks, int dp, const fs::path& folder,
                              Config& config) {
  const ModelShape full = job.shapes.front();
  ModelShape small = full;
  small.layers = std::min<int64_t>(full.layers, chunks + 1);
  small.width = std::min<int64_t>(full.width, 16);
  small.mlp_width = std::min<int64_t>(full.mlp_width, 25);
  small.head_dim = std::min<int64_t>(full.head_dim, 4);
  KEEL_RETURN_IF_ERROR(SetModel(job, small, config));

  const Settings& settings = job.settings;
  const int64_t batch = std::min<int64_t>(settings.loop.global_batch, std::max(2 * dp + 1, 8));
  const fs::path rows = folder / "rows.jsonl";
  KEEL_ASSIGN_OR_RETURN(const int64_t factor, WriteRows(job, batch * job.steps(), rows));
  config.Erase("data");
  config.SetString("data.train", rows.string());
  if (!settings.data.eval.empty()) config.SetString("data.eval", rows.string());
  const std::map<std::string_view, int64_t> sizes = {
      {"global_batch", batch},
      {"eval_examples", batch},

      {"head_chunk_tokens", std::min<int64_t>(settings.engine.head.chunk_tokens, 16)},
      {"head_keep_mib", std::min<int64_t>(settings.engine.head.kept_bytes >> 20, 32)}};
  for (const auto& [key, value] : sizes) {
    KEEL_RETURN_IF_ERROR(config.Override(absl::StrCat("trainer.", key, "=", value)));
  }
  return Shrunk{
      absl::StrCat("new weights in ", small.layers, " of ", Counted(full.layers, "layer"),
                   ", width ", small.width, " of ", full.width, ", ", Counted(batch, "example"),
                   " a step, rows at 1/", factor, " of their length"),
      factor * DivideRoundingUp(settings.loop.global_batch, batch)};
}

}  // namespace keel
