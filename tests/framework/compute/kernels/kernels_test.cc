// Each hand-written backward pass against autograd over the plain formula.

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/choice.h"
#include "framework/compute/kernels/layers.h"
#include "framework/compute/kernels/linear.h"
#include "framework/training/architecture/attention.h"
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
  // The code of the GPU's fused kernels. Other tests compare it with the other kernels.
  KernelsTest() {
    at::manual_seed(0);
    const KernelOverrides looped = {
        {"rms_norm", "looped"}, {"rotary", "looped"}, {"swiglu", "looped"}};
    for (const auto& [kind, name] : looped)
      EXPECT_EQ(Must(ChooseKernels({c10::kCPU, at::kDouble}, looped)).names.at(kind), name);
  }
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

TEST_P(KernelsTest, LinearWithPartsOfOneTransposedWeightAndItsBias) {
  Parameter weight = MakeParameter(Random({7, 9}));
  Parameter bias = MakeParameter(Random({9}));
  const auto part = [&](Range outputs) { return Projection{&weight, &bias, outputs, true}; };
  ExpectSame(
      [&](const at::Tensor& x) { return Linear({x}, {part({0, 2}), part({2, 5}), part({6, 9})}); },
      [&](const at::Tensor& x) {
        const at::Tensor all = x.mm(Use(weight)) + Use(bias);
        return at::cat({all.slice(1, 0, 5), all.slice(1, 6)}, 1);
      },
      Random({tokens(), 7}), {&weight, &bias});
}

TEST_P(KernelsTest, RmsNorm) {
  Parameter weight = MakeParameter(Random({19}));
  ExpectSame([&](const at::Tensor& x) { return RmsNorm(x, weight, 0.1); },
             [&](const at::Tensor& x) {
               return x / (x.square().mean(1, true) + 0.1).sqrt() * Use(weight);
             },
             Random({tokens(), 19}), {&weight});
}

TEST_P(KernelsTest, AddAndRmsNorm) {
  for (const int64_t width : {19, 140}) {
    Parameter weight = MakeParameter(Random({width}));
    const auto norm = [&](const at::Tensor& x) {
      return x / (x.square().mean(1, true) + 0.1).sqrt() * Use(weight);
    };
    ExpectSame(
        [&](const at::Tensor& x) {
          const auto [residual, first] = AddAndRmsNorm(x[0], {}, weight, 0.1);
          const auto [sum, second] = AddAndRmsNorm(residual, first * x[1], weight, 0.1);
          return at::stack({sum, second});
        },
        [&](const at::Tensor& x) {
          const at::Tensor sum = x[0] + norm(x[0]) * x[1];
          return at::stack({sum, norm(sum)});
        },
        Random({2, tokens(), width}), {&weight});
  }
}

// 257 has nine significant bits, and bfloat16 eight.
TEST(FusedNormTest, TheWeightsGradientIsNeverRoundedToBfloat16) {
  ASSERT_EQ(Must(ChooseKernels({c10::kCPU, at::kBFloat16}, {{"rms_norm", "looped"}}))
                .names.at("rms_norm"),
            "looped");
  Parameter weight = {.value = at::ones({8}, at::kBFloat16), .grad = at::zeros({8})};
  const at::Tensor ones = at::ones({257, 8}, at::kBFloat16);
  RmsNorm(ones, weight, 0).backward(ones);
  EXPECT_TRUE(weight.grad.equal(at::full({8}, 257.0F)));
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
  for (const int64_t half : {3, 24}) {
    const at::Tensor angle = Random({tokens(), 1, half});
    const Rotation rotation = {angle.cos(), angle.sin()};
    const auto as_complex = [&](const at::Tensor& x) {
      const at::Tensor turned = at::complex(x.slice(2, 0, half), x.slice(2, half)) *
                                at::polar(at::ones_like(angle), angle);
      return at::cat({at::real(turned), at::imag(turned)}, 2);
    };
    const at::Tensor input = Random({tokens(), 5, 2 * half});
    ExpectSame([&](const at::Tensor& x) { return Rotate(x, rotation); }, as_complex, input);
    ExpectSame([&](const at::Tensor& x) { return RotateLeadingHeads(x, 3, rotation); },
               [&](const at::Tensor& x) {
                 return at::cat({as_complex(x.slice(1, 0, 3)), x.slice(1, 3)}, 1);
               },
               input);
  }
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
