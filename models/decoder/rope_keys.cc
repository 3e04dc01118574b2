#include "models/decoder/rope_keys.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <absl/strings/str_cat.h>

namespace keel {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

// As in transformers 5, a value at the top level of the config wins over the one in the RoPE table,
// unless each kind of layer has its own table.
int64_t ReadOriginalContext(Options& model, Options& rope, const RopeRules& rules) {
  constexpr std::string_view kKey = "original_max_position_embeddings";
  constexpr std::string_view kHelp = "The context length before RoPE scaling";
  const bool at_top = rules.original_context > 0 || (model.Has(kKey) && rules.layer_type.empty());
  const int64_t usual = rules.original_context > 0 ? rules.original_context : rules.max_positions;
  const int64_t outer = at_top ? model.Int(kKey, usual, {.min = 1}, kHelp) : usual;
  const int64_t inner = rope.Int(kKey, outer, {.min = 1}, kHelp);
  return at_top ? outer : inner;
}

// If rope_theta is given both inside the table and at the top level, the table's value wins.
double ReadTheta(Options& model, Options& rope, const RopeRules& rules) {
  constexpr std::string_view kHelp = "The base of the rotary frequencies";
  const bool nested = rope.Has("rope_theta");
  const double inner = nested ? rope.Positive("rope_theta", rules.theta, kHelp) : rules.theta;
  if (rules.theta_key.empty()) return inner;
  const double outer = model.Positive(rules.theta_key, inner, kHelp);
  return nested ? inner : outer;
}

int64_t ReadRotatedDims(Options& model, Options& rope, const RopeRules& rules) {
  constexpr std::string_view kKey = "partial_rotary_factor";
  int64_t dims = rules.head_dim;
  for (Options* place : {&model, &rope}) {
    if (!place->Has(kKey) && !(rules.allows_partial_rotation && place == &model)) continue;
    const double share = place->Fraction(kKey, 1, "The fraction of each head that is rotated");
    dims = static_cast<int64_t>(static_cast<double>(rules.head_dim) * share);
    if (share != 1 && !rules.allows_partial_rotation) {
      place->Refuse(kKey, "is not supported for this model_type");
    } else if (share != 1 && (dims == 0 || dims % 2 != 0)) {
      place->Refuse(
          kKey, absl::StrCat("must leave an even number of dimensions above 0, and leaves ", dims));
    }
  }
  return dims;
}

// Llama 3's RoPE scaling. It divides the low frequencies by `factor`, keeps the high ones, and
// interpolates between. A frequency is judged by its number of periods in the original context.
void StretchAsLlama3(Options& rope, double factor, double context, Rotary& rotary) {
  const double low = rope.Positive(
      "low_freq_factor", 1,
      "Frequencies with fewer periods than this in the original context are divided by factor");
  const double high = rope.Positive(
      "high_freq_factor", 4,
      "Frequencies with more periods than this in the original context are not scaled");
  if (high <= low) rope.Refuse("high_freq_factor", "must be above low_freq_factor");
  for (double& frequency : rotary.frequencies) {
    const double kept = std::clamp((context * frequency / kTurn - low) / (high - low), 0.0, 1.0);
    frequency = std::lerp(frequency / factor, frequency, kept);
  }
}

double ReadAmplitude(Options& rope, double usual) {
  return rope.Positive("attention_factor", usual, "The factor on the rotated queries and keys");
}

// YaRN does the same as Llama 3, but interpolates by the frequency's index, and scales attention.
void StretchAsYarn(Options& rope, double factor, double context, double theta, Rotary& rotary) {
  const auto dims = static_cast<double>(rotary.rotated_dims());
  const auto index_with_periods = [&](double periods) {
    return dims * std::log(context / (periods * kTurn)) / (2 * std::log(theta));
  };
  double first = index_with_periods(rope.Positive(
      "beta_fast", 32,
      "Frequencies with more periods than this in the original context are not scaled"));
  double last = index_with_periods(rope.Positive(
      "beta_slow", 1,
      "Frequencies with fewer periods than this in the original context are divided by factor"));
  if (rope.Bool("truncate", true, "Whether the interpolation starts and ends at whole indices")) {
    first = std::floor(first);
    last = std::ceil(last);
  }
  first = std::max(first, 0.0);
  last = std::min(last, dims - 1);
  if (first == last) last += 0.001;
  for (double index = 0; double& frequency : rotary.frequencies)
    frequency = std::lerp(frequency, frequency / factor,
                          std::clamp((index++ - first) / (last - first), 0.0, 1.0));

  const auto magnitude = [&](double weight) {
    return 1 + 0.1 * weight * std::log(std::max(factor, 1.0));
  };
  const auto weight = [&](std::string_view key) {
    return rope.Has(key) ? rope.NonNegative(key, 0, "A weight in the default attention_factor") : 0;
  };
  const double above = weight("mscale");
  const double below = weight("mscale_all_dim");
  rotary.amplitude = ReadAmplitude(
      rope, above > 0 && below > 0 ? magnitude(above) / magnitude(below) : magnitude(1));
}

// LongRoPE divides each frequency by a factor of its own, from one list for sequences within the
// original context and from another for longer ones.
void StretchAsLongRope(Options& rope, double factor, int64_t context, Rotary& rotary) {
  const auto divided = [&](std::string_view key, std::string_view help) {
    if (!rope.Has(key)) rope.Refuse(key, "is missing");
    std::vector<double> values =
        rope.Numbers(key, std::vector<double>(rotary.frequencies.size(), 1), help);
    if (std::ranges::any_of(values, [](double each) { return each <= 0; }))
      rope.Refuse(key, "must all be above 0");
    std::ranges::transform(rotary.frequencies, values, values.begin(), std::divides());
    return values;
  };
  rotary.long_frequencies =
      divided("long_factor", "Each frequency's divisor beyond the original context");
  rotary.frequencies =
      divided("short_factor", "Each frequency's divisor within the original context");
  rotary.length_switch = context;
  rotary.amplitude =
      ReadAmplitude(rope, factor > 1 ? std::sqrt(1 + std::log(factor) / std::log(context)) : 1);
}

Options RopeTable(Options& model, const RopeRules& rules) {
  const bool has_newer = model.Has("rope_parameters");
  if (rules.reads_rope_scaling && (!has_newer || model.Has("rope_scaling")))
    return model.Table("rope_scaling");
  const Options table = model.Table("rope_parameters");
  return rules.layer_type.empty() ? table : table.Table(rules.layer_type);
}

// Returns the rope_type, which older configs call `type`.
std::string ReadRopeType(Options& rope, const RopeRules& rules) {
  std::vector<std::string> types = {"default", "linear", "llama3", "yarn", "longrope"};
  for (const std::string& alias : rules.longrope_aliases) {
    if (std::ranges::count(types, alias) == 0) types.push_back(alias);
  }
  const std::string type =
      rope.Choice(rope.Has("type") && !rope.Has("rope_type") ? "type" : "rope_type", types,
                  "The kind of RoPE scaling that extends the context");
  return std::ranges::count(rules.longrope_aliases, type) > 0 ? "longrope" : type;
}

}  // namespace

std::shared_ptr<const Rotary> ReadRotary(Options& model, const RopeRules& rules) {
  Options rope = RopeTable(model, rules);
  if (rules.layer_type.empty()
          ? model.Has("rope_parameters.full_attention")
          : model.Has("rope_parameters.rope_type") || model.Has("rope_parameters.rope_theta")) {
    model.Refuse("rope_parameters",
                 absl::StrCat(rules.layer_type.empty() ? "cannot" : "must",
                              " have a table for each kind of layer for this model_type"));
  }
  const double theta = ReadTheta(model, rope, rules);
  const int64_t dims = ReadRotatedDims(model, rope, rules);
  const auto rotary = std::make_shared<Rotary>();
  for (int64_t i = 0; i < dims; i += 2)
    rotary->frequencies.push_back(
        std::pow(theta, -static_cast<double>(i) / static_cast<double>(dims)));

  const bool has_table = rules.reads_rope_scaling || rope.Has("rope_type") || rope.Has("type");
  const std::string type = has_table ? ReadRopeType(rope, rules) : "default";
  if (type == "default") return rotary;
  const bool has_usual_factor = type == "yarn" || type == "longrope";
  if (!has_usual_factor && !rope.Has("factor")) rope.Refuse("factor", "is missing");
  const int64_t context = type == "linear" ? 1 : ReadOriginalContext(model, rope, rules);
  const auto original = static_cast<double>(context);
  const double factor = rope.Positive(
      "factor", has_usual_factor ? static_cast<double>(rules.max_positions) / original : 1,
      "The factor by which RoPE scaling extends the context");
  if (type == "llama3") {
    StretchAsLlama3(rope, factor, original, *rotary);
  } else if (type == "yarn") {
    StretchAsYarn(rope, factor, original, theta, *rotary);
  } else if (type == "longrope") {
    StretchAsLongRope(rope, factor, context, *rotary);
  } else {
    for (double& frequency : rotary->frequencies) frequency /= factor;
  }
  return rotary;
}

}  // namespace keel
