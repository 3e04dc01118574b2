// Gumbel-max on the CPU. It takes logarithms only for the few tokens that could still win.

#include <bit>
#include <cmath>
#include <numbers>

#include <ATen/ATen.h>

#include "framework/compute/kernels/cpu/for_floats.h"
#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/kernels/gumbel.h"

namespace keel {
namespace {

// If the bits start with n ones, then -log(u) >= 1 - u >= 2^-(n + 1), which bounds the noise.
int64_t NoisyArgmax(const float* logits, int64_t size, const Draw& draw) {
  int64_t winner = 0;
  double best = -INFINITY;
  for (int64_t token = 0; token < size; ++token) {
    const double logit = logits[token];
    const uint64_t bits = draw.noise.Bits(token);
    const double most_noise = (std::countl_one(bits) + 1) * std::numbers::ln2;
    if (logit + most_noise < best || logit < draw.lowest_logit) continue;
    const double uniform = (static_cast<double>(bits >> 12) + 0.5) * 0x1p-52;
    if (const double noisy = logit - std::log(-std::log(uniform)); noisy > best) {
      best = noisy;
      winner = token;
    }
  }
  return winner;
}

class PrunedGumbel : public ForFloats<GumbelKernel> {
 public:
  at::Tensor Argmax(const at::Tensor& logits, std::span<const Draw> draws) const override {
    at::Tensor tokens = at::empty({logits.size(0)}, at::kLong);
    auto* out = tokens.data_ptr<int64_t>();
    const FloatRows in(logits);
    OnThreadsByRow(logits.size(0), logits.size(1), [&](Range rows) {
      for (int64_t i = rows.begin; i < rows.end; ++i)
        out[i] = NoisyArgmax(in[i], logits.size(1), draws[i]);
    });
    return tokens;
  }
};
KEEL_REGISTER_KERNEL(GumbelKernel, "pruned", PrunedGumbel, c10::kCPU, 2);

}  // namespace
}  // namespace keel
