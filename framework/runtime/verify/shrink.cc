#include "framework/runtime/verify/shrink.h"

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "framework/input/data/row_writer.h"
#include "framework/input/data/rows/numbers.h"
#include "framework/runtime/verify/shrink_trained.h"
#include "framework/runtime/weights/safetensors.h"

namespace keel {
namespace {

constexpr int64_t kLongestSequence = 48;

// Sets every value inside `options`. An override gives a list whole.
absl::Status OverrideAll(const std::string& key, const Json& options, Config& config) {
  if (!options.is_object()) return config.Override(absl::StrCat(key, "=", options.dump()));
  for (const auto& [name, value] : options.items())
    KEEL_RETURN_IF_ERROR(OverrideAll(absl::StrCat(key, ".", name), value, config));
  return absl::OkStatus();
}

absl::Status SetModel(const Job& job, const ModelShape& shape, Config& config) {
  config.Erase("model");
  config.Erase("reference");
  config.Erase("lora");
  config.Erase("parallel.chunk_layers");
  Json options = job.model.options();
  options.erase("model_type");
  options.erase("architectures");
  options["name"] = job.model.type();
  for (const auto& [key, value] : job.model.architecture()->OptionsFor(shape)) options[key] = value;
  return OverrideAll("model", options, config);
}

// A column that the row lacks is one that the trainer computes, or else reports as missing.
std::string PromptLine(const Job& job, const std::vector<TokenId>& prompt, std::string_view row) {
  Json line = {{job.settings.data.prompt.ids_key, prompt}};
  for (const NumberColumn& column : job.settings.engine.loss.needs().columns) {
    if (const absl::StatusOr<double> number = NumberInRow(row, column); number.ok())
      line[column.key] = *number;
  }
  return line.dump() + "\n";
}

// Writes the first `count` rows, with every prompt and response shortened by the same factor so
// that their relative lengths are kept. Returns that factor.
absl::StatusOr<int64_t> WriteRows(const Job& job, int64_t count, const fs::path& file) {
  const Dataset& examples = job.train.examples;
  count = std::min(count, examples.size());
  int64_t factor = 1;
  for (int64_t i = 0; i < count; ++i) {
    const Example example = examples[i];
    if (example.responses.empty())
      factor = std::max(factor, DivideRoundingUp(std::ssize(example.prompt), kLongestSequence));
    for (const TokenSpan response : example.responses) {
      factor = std::max(
          factor, DivideRoundingUp(example.prompt.size() + response.size(), kLongestSequence));
    }
  }
  const auto tail = [&](int64_t size) {
    return Range{size - DivideRoundingUp(size, factor), size};
  };
  std::string rows;
  for (int64_t i = 0; i < count; ++i) {
    OwnedExample example = OwnedExample::Of(examples[i]);
    std::vector<TokenId>& prompt = example.prompt;
    prompt.erase(prompt.begin(), prompt.begin() + tail(std::ssize(prompt)).begin);
    for (size_t j = 0; j < example.responses.size(); ++j)
      example.KeepTargets(j, Indices(tail(example.targets(j))));
    rows += job.takes_prompts()
                ? PromptLine(job, prompt, examples[i].row)
                : ToJsonLine(example, job.settings.data, job.settings.loop.trainer->responses(),
                             examples.columns());
  }
  KEEL_RETURN_IF_ERROR(WriteFile(file, rows));
  return factor;
}

// The shrunken rows have no text, and new weights would never earn a real reward.
absl::Status ShrinkSampling(const Job& job, Config& config) {
  constexpr int64_t kMostTokens = 8;
  const bool has_reward = !job.settings.reward.empty();
  for (const char* key : {"reward", "sample.stop", "sample.eval.stop", "sample.eval.max_tokens"})
    config.Erase(key);
  if (has_reward) config.SetString("reward.name", "random");
  return config.Override(absl::StrCat(
      "sample.max_tokens=", std::min(job.settings.sample.for_training.max_tokens, kMostTokens)));
}

}  // namespace

absl::Status WriteOtherModel(Config config, const fs::path& folder) {
  KEEL_ASSIGN_OR_RETURN(const Settings settings, Settings::Read(config));
  if (!settings.model.from_sizes) return InputError("model.path needs a reference.path here");
  const ModelSource& source = *settings.model.from_sizes;
  const Model model = source.architecture()->Build({});
  std::map<std::string, at::Tensor> weights;
  for (const Parameter& parameter : model.parameters()) {
    weights[parameter.name] = RandomWeights(settings.run.seed + 1)(parameter);
  }
  KEEL_RETURN_IF_ERROR(CreateFolders(folder));
  KEEL_RETURN_IF_ERROR(WriteFile(folder / "config.json", source.config().dump()));
  return WriteSafetensors(folder / kWeightsFile, weights, at::kFloat);
}

absl::StatusOr<Shrunk> Shrink(const Job& job, int chunks, int dp, const fs::path& folder,
                              Config& config) {
  const ModelShape full = job.shapes.front();
  ModelShape small = full;
  small.layers = std::min<int64_t>(full.layers, chunks + 1);
  small.width = std::min<int64_t>(full.width, 16);
  small.mlp_width = std::min<int64_t>(full.mlp_width, 25);
  small.head_dim = std::min<int64_t>(full.head_dim, 4);
  small.expert_width = std::min<int64_t>(full.expert_width, 7);
  // The shortened rows must still be longer than these.
  small.window = std::min<int64_t>(full.window, 6);
  small.length_switch = std::min(full.length_switch, kLongestSequence / 2);
  KEEL_RETURN_IF_ERROR(SetModel(job, small, config));
  if (job.reference && !job.settings.model.reference_path.empty()) {
    KEEL_RETURN_IF_ERROR(WriteOtherModel(config, folder / "reference"));
    config.SetString("reference.path", (folder / "reference").string());
  }

  KEEL_RETURN_IF_ERROR(ShrinkTrainedParameters(job, config));
  if (job.samples()) KEEL_RETURN_IF_ERROR(ShrinkSampling(job, config));

  const Settings& settings = job.settings;
  const int64_t batch = std::min<int64_t>(settings.loop.global_batch, std::max(2 * dp + 1, 8));
  const fs::path rows = folder / "rows.jsonl";
  KEEL_ASSIGN_OR_RETURN(const int64_t factor, WriteRows(job, batch * job.steps(), rows));
  config.Erase("data");
  config.SetString("data.train", rows.string());
  if (settings.data.has_eval()) config.SetString("data.eval", rows.string());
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
                   " a step, rows at 1/", factor, " of their length and without unscored turns",
                   job.samples() ? ", short samples and a random reward" : ""),
      factor * DivideRoundingUp(settings.loop.global_batch, batch)};
}

}  // namespace keel
