// Each hand-written backward pass against autograd over the plain formula.

#include "framework/kernels/autograd.h"
#include "framework/kernels/layers.h"
#include "framework/kernels/linear.h"
#include "framework/model/attention.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

at::Tensor Random(at::IntArrayRef shape) { return at::randn(shape, at::kDouble); }

Parameter MakeParameter(const at::Tensor& value) {
  return {.shape = value.sizes().vec(), .value = value, .grad = at::zeros_like(value)};
}

using Function = std::function<at::Tensor(const at::Tensor&)>;

// The two functions have the same value at `x`, and the same gradients for it and the parameters.
void ExpectSame(const Function& fast, const Function& plain, const at::Tensor& x,
                const std::vector<Parameter*>& parameters = {}) {
  std::vector<NamedTensors> results;
  for (const Function* function : {&fast, &plain}) {
    const at::Tensor input = x.detach().requires_grad_();
    const at::Tensor output = (*function)(input);
    at::manual_seed(1);
    output.backward(Random(output.sizes()));
    NamedTensors& result = results.emplace_back();
    result = {{"output", output}, {"input gradient", input.grad()}};
    for (Parameter* parameter : parameters) {
      result[absl::StrCat("gradient ", result.size())] = parameter->grad.clone();
      parameter->grad.zero_();
    }
  }
  EXPECT_TRUE(Close(results[0], results[1]));
}

class KernelsTest : public testing::TestWithParam<int64_t> {
 protected:
  KernelsTest() { at::manual_seed(0); }
  static int64_t tokens() { return GetParam(); }
};

TEST_P(KernelsTest, Linear) {
  Parameter first = MakeParameter(Random({5, 7}));
  Parameter second = MakeParameter(Random({3, 7}));
  Parameter bias = MakeParameter(Random({3}));
  ExpectSame([&](const at::Tensor& x) { return Linear({x}, {{&first}, {&second, &bias}}); },
             [&](const at::Tensor& x) {
               return at::cat({at::linear(x, Use(first)), at::linear(x, Use(second), Use(bias))},
                              1);
             },
             Random({tokens(), 7}), {&first, &second, &bias});
}

TEST_P(KernelsTest, LinearWithWeightsThatLieEndToEnd) {
  const std::vector<at::Tensor> values = Random({9, 7}).split_with_sizes({5, 3, 1});
  const std::vector<at::Tensor> grads = at::zeros({9, 7}, at::kDouble).split_with_sizes({5, 3, 1});
  Parameter first = {.value = values[0], .grad = grads[0]};
  Parameter second = {.value = values[1], .grad = grads[1]};
  Parameter apart = MakeParameter(values[2]);  // Only its values follow on.
  Parameter bias = MakeParameter(Random({3}));
  ExpectSame(
      [&](const at::Tensor& x) { return Linear({x}, {{&first}, {&second, &bias}, {&apart}}); },
      [&](const at::Tensor& x) {
        return at::cat({at::linear(x, Use(first)), at::linear(x, Use(second), Use(bias)),
                        at::linear(x, Use(apart))},
                       1);
      },
      Random({tokens(), 7}), {&first, &second, &apart, &bias});
}

TEST_P(KernelsTest, RmsNorm) {
  Parameter weight = MakeParameter(Random({19}));
  ExpectSame([&](const at::Tensor& x) { return RmsNorm(x, weight, 0.1); },
             [&](const at::Tensor& x) {
               return x / (x.square().mean(1, true) + 0.1).sqrt() * Use(weight);
             },
             Random({tokens(), 19}), {&weight});
}

TEST_P(KernelsTest, SwiGlu) {
  ExpectSame(
      SwiGlu,
      [](const at::Tensor& x) {
        return x.slice(1, 0, 19) * x.slice(1, 0, 19).sigmoid() * x.slice(1, 19);
      },
      Random({tokens(), 38}));
}

TEST_P(KernelsTest, Rotate) {
  const at::Tensor angle = Random({tokens(), 1, 3});
  ExpectSame([&](const at::Tensor& x) { return Rotate(x, {angle.cos(), angle.sin()}); },
             [&](const at::Tensor& x) {
               const at::Tensor turned = at::complex(x.slice(2, 0, 3), x.slice(2, 3)) *
                                         at::polar(at::ones_like(angle), angle);
               return at::cat({at::real(turned), at::imag(turned)}, 2);
             },
             Random({tokens(), 2, 6}));
}

INSTANTIATE_TEST_SUITE_P(Tokens, KernelsTest, testing::Values(0, 1, 33));

TEST(AttentionTest, EqualsMaskedSoftmaxWithSharedPromptsAndUnevenGroups) {
  const std::vector<Segment> segments = {{{0, 3}}, {{3, 4}, 0}, {{4, 9}, 0}, {{9, 10}}, {{10, 17}}};
  const at::Tensor allowed = at::zeros({17, 17}, at::kBool);
  for (const auto& [tokens, prefix] : segments) {
    const at::Tensor rows = allowed.slice(0, tokens.begin, tokens.end);
    rows.slice(1, tokens.begin, tokens.end).fill_(true);
    if (prefix) rows.slice(1, 0, 3).fill_(true);
  }
  // Query heads 2 to 5, in groups of 3, use the key heads 0, 1, 1 and 1.
  const at::Tensor key_of_query = IndexTensor({0, 1, 1, 1});
  ExpectSame(
      [&](const at::Tensor& x) {
        const std::vector<at::Tensor> parts = x.split_with_sizes({4, 2, 2}, 1);
        return LocalAttention(segments)->Attend({parts[0], parts[1], parts[2]}, {{2, 6}, 3});
      },
      [&](const at::Tensor& x) {
        const std::vector<at::Tensor> parts = x.transpose(0, 1).split_with_sizes({4, 2, 2});
        const at::Tensor scores = parts[0].matmul(parts[1].index_select(0, key_of_query).mT()) / 2;
        return at::where(allowed.tril(), scores, -INFINITY)
            .softmax(2)
            .matmul(parts[2].index_select(0, key_of_query))
            .transpose(0, 1);
      },
      Random({17, 8, 4}));
}

}  // namespace
}  // namespace keel
