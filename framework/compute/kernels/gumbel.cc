#include "framework/compute/kernels/gumbel.h"

#include <cmath>

#include <ATen/ATen.h>

#include "framework/compute/device/upload.h"

namespace keel {
namespace {

// ATen has no uint64 arithmetic, so this shifts an int64 and clears the copies of its sign.
at::Tensor ShiftedRight(const at::Tensor& bits, int places) {
  return at::bitwise_right_shift(bits, places).bitwise_and_((int64_t{1} << (64 - places)) - 1);
}

// RandomStream::Bits for every index below `count`. [streams, 1] -> [streams, count]
at::Tensor BitsOfStreams(const at::Tensor& keys, int64_t count) {
  const auto wrapped = [](uint64_t constant) { return static_cast<int64_t>(constant); };
  const at::Tensor x =
      keys + at::arange(1, count + 1, keys.options()).mul_(wrapped(RandomStream::kIncrement));
  x.bitwise_xor_(ShiftedRight(x, 30)).mul_(wrapped(RandomStream::kFirstFactor));
  x.bitwise_xor_(ShiftedRight(x, 27)).mul_(wrapped(RandomStream::kSecondFactor));
  return x.bitwise_xor_(ShiftedRight(x, 31));
}

}  // namespace

at::Tensor GumbelKernel::Argmax(const at::Tensor& logits, std::span<const Draw> draws) const {
  std::vector<int64_t> keys;
  std::vector<double> lowest;
  for (const Draw& draw : draws) {
    keys.push_back(static_cast<int64_t>(draw.noise.key()));
    lowest.push_back(draw.lowest_logit);
  }
  const auto column = [&](const at::Tensor& x) { return Upload(x, logits.device()).unsqueeze(1); };
  const at::Tensor bits = BitsOfStreams(column(at::tensor(keys, at::kLong)), logits.size(1));
  const at::Tensor uniform = ShiftedRight(bits, 12).to(at::kDouble).add_(0.5).mul_(0x1p-52);
  const at::Tensor noisy = uniform.log_().neg_().log_().neg_().add_(logits);
  return noisy.masked_fill_(logits < column(at::tensor(lowest, at::kDouble)), -INFINITY).argmax(1);
}

std::vector<at::Tensor> GumbelKernel::SelfTest(const KernelUse& use) const {
  constexpr int kRows = 24;
  std::vector<Draw> draws;
  draws.reserve(kRows);
  for (int row = 0; row < kRows; ++row)
    draws.push_back({RandomStream(row, kName), row % 2 == 0 ? -INFINITY : 2.9});
  return {Argmax(3 * use.Sample({kRows, 301}, 0), draws)};
}

}  // namespace keel
