#include "models/rotary.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <ATen/ATen.h>

#include "framework/compute/device/upload.h"
#include "framework/compute/kernels/autograd.h"

namespace keel {
namespace {

// As in transformers 5, a value at the top level of the config wins over the one in the RoPE table.
int64_t ReadOriginalContext(Options& model, Options& rope, int64_t max_positions) {
  constexpr std::string_view kKey = "original_max_position_embeddings";
  constexpr std::string_view kHelp = "The context length before RoPE scaling";
  const bool at_top = model.Has(kKey);
  const int64_t outer = at_top ? model.Int(kKey, max_positions, {.min = 1}, kHelp) : max_positions;
  const int64_t inner = rope.Int(kKey, outer, {.min = 1}, kHelp);
  return at_top ? outer : inner;
}

// Llama 3's RoPE scaling. It divides the low frequencies by `factor`, keeps the high ones, and
// interpolates between. A frequency is judged by its number of periods in the original context.
void StretchAsLlama3(Options& rope, double factor, int64_t context,
                     std::vector<double>& frequencies) {
  const double low = rope.Positive(
      "low_freq_factor", 1,
      "Frequencies with fewer periods than this in the original context are divided by factor");
  const double high = rope.Positive(
      "high_freq_factor", 4,
      "Frequencies with more periods than this in the original context are not scaled");
  if (high <= low) rope.Refuse("high_freq_factor", "must be above low_freq_factor");
  for (double& frequency : frequencies) {
    const double turns = static_cast<double>(context) * frequency / (2 * std::numbers::pi);
    const double kept = std::clamp((turns - low) / (high - low), 0.0, 1.0);
    frequency = std::lerp(frequency / factor, frequency, kept);
  }
}

}  // namespace

Rotary::Rotary(Options& model, int64_t head_dim, int64_t max_positions) {
  constexpr std::string_view kThetaHelp = "The base of the rotary frequencies";
  const bool newer = model.Has("rope_parameters") && !model.Has("rope_scaling");
  Options rope = model.Table(newer ? "rope_parameters" : "rope_scaling");
  // If rope_theta is given both inside the table and at the top level, the table's value wins.
  const bool nested = rope.Has("rope_theta");
  const double inner = nested ? rope.Positive("rope_theta", 10000, kThetaHelp) : 10000;
  const double outer = model.Positive("rope_theta", inner, kThetaHelp);
  const double theta = nested ? inner : outer;
  for (Options* place : {&model, &rope}) {
    if (place->Has("partial_rotary_factor") &&
        place->Fraction("partial_rotary_factor", 1,
                        "The fraction of each head that is rotated; only 1 is supported") != 1) {
      place->Refuse("partial_rotary_factor", "is not supported");
    }
  }
  for (int64_t i = 0; i < head_dim; i += 2) {
    frequencies_.push_back(
        std::pow(theta, -static_cast<double>(i) / static_cast<double>(head_dim)));
  }

  const std::string type = rope.Choice(
      rope.Has("type") && !rope.Has("rope_type") ? "type" : "rope_type",
      {"default", "linear", "llama3"}, "The kind of RoPE scaling that extends the context");
  if (type == "default") return;
  if (!rope.Has("factor")) rope.Refuse("factor", "is missing");
  const double factor =
      rope.Positive("factor", 1, "The factor by which RoPE scaling extends the context");
  if (type == "llama3") {
    StretchAsLlama3(rope, factor, ReadOriginalContext(model, rope, max_positions), frequencies_);
  } else {
    for (double& frequency : frequencies_) frequency /= factor;
  }
}

Rotation Rotary::At(const BlockInputs& inputs, at::ScalarType type) const {
  std::vector<at::Tensor>& known = (*inputs.shared)[this];
  if (known.empty()) {
    const at::Tensor& positions = inputs.positions;
    const at::Tensor angles = positions.view({positions.size(0), 1, 1}) *
                              Upload(at::tensor(frequencies_, at::kDouble), positions.device());
    known = {angles.cos().to(WideType(type)), angles.sin().to(WideType(type))};
  }
  return {known[0], known[1]};
}

}  // namespace keel
