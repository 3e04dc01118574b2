#include "framework/training/sampling/sample_settings.h"

#include <algorithm>

#include "framework/core/registry/named_module.h"

namespace keel {
namespace {

// Changes `options` by the keys of `table`. With `only_given`, a key that the table lacks is not
// declared. It then stays out of the resolved config, and goes on following `options` there.
SampleOptions ReadSampleOptions(Options table, SampleOptions options, bool only_given) {
  constexpr int64_t kMostResponses = 1 << 16;
  const auto reads = [&](std::string_view key) { return !only_given || table.Has(key); };
  if (reads("responses")) {
    options.responses = table.Int(
        "responses", options.responses, {.min = only_given ? 1 : 0, .max = kMostResponses},
        "The number of responses to each prompt. 0 means 8 when training with a loss on rollouts, "
        "and otherwise 1. The table [sample.eval] may give evaluation its own value for this key, "
        "and for max_tokens, temperature, top_k, top_p, min_p and stop");
  }
  if (reads("max_tokens")) {
    options.max_tokens = table.Int("max_tokens", options.max_tokens, {.min = 1},
                                   "The most tokens in a response. A response is also cut off when "
                                   "it reaches data.max_length together with its prompt");
  }
  if (reads("temperature")) {
    options.temperature = table.NonNegative(
        "temperature", options.temperature,
        "The logits are divided by this, for sampling and in a loss on rollouts; 0 is greedy");
  }
  if (reads("top_k")) {
    options.top_k = table.Int("top_k", options.top_k, {.min = 0},
                              "Samples from only this many of the likeliest tokens; 0 keeps all");
  }
  if (reads("top_p")) {
    options.top_p = table.Fraction(
        "top_p", options.top_p,
        "Samples from only the fewest likeliest tokens whose probabilities add up to this");
  }
  if (reads("min_p")) {
    options.min_p = table.Fraction(
        "min_p", options.min_p,
        "Leaves out tokens whose probability is below this fraction of the likeliest token's");
  }
  if (reads("stop")) {
    options.stop = table.Strings("stop", options.stop,
                                 "Texts that end a response. The response keeps the text");
    if (std::ranges::count(options.stop, "") > 0)
      table.Refuse("stop", "must not hold an empty text");
  }
  return options;
}

}  // namespace

absl::StatusOr<SampleSettings> SampleSettings::Read(Options sample, int64_t usual_responses) {
  SampleSettings settings;
  const SampleOptions given = ReadSampleOptions(sample, {.responses = 0}, /*only_given=*/false);
  settings.for_training = settings.for_generate = given;
  if (given.responses == 0) {
    settings.for_training.responses = usual_responses;
    settings.for_generate.responses = 1;
  }
  settings.for_evaluation =
      ReadSampleOptions(sample.Table("eval"), settings.for_generate, /*only_given=*/true);
  KEEL_ASSIGN_OR_RETURN(settings.sampler, MakeNamed<Sampler>(sample, "sampler", "local"));
  settings.cache_bytes =
      0x1p30 * sample.NonNegative("cache_gib", 0,
                                  "The most memory, in GiB, that the KV cache takes on each rank; "
                                  "0 allows a quarter of the rank's memory");
  settings.max_sequences = sample.Int("max_sequences", 256, {.min = 1},
                                      "The most responses that a rank writes at the same time");
  settings.logged_prompts = sample.Int(
      "logged_prompts", 2, {.min = 0},
      "How many prompts of each training round go into samples.jsonl with their responses. An "
      "evaluation writes all of its prompts");
  settings.generates_held_out = sample.Bool(
      "held_out", false,
      "Whether `keel generate` answers the rows that data.eval_fraction holds out, and not the "
      "others. Its option --split eval sets this");
  return settings;
}

}  // namespace keel
