// How attention blocks become calls to a GPU's libraries.

#include <set>

#include <c10/core/AutogradState.h>

#include "framework/compute/kernels/attention_kernel.h"
#include "framework/compute/kernels/choice.h"
#include "framework/compute/kernels/varlen_calls.h"
#include "framework/training/architecture/attention.h"
#include "tests/support/device_cost.h"
#include "tests/support/jobs.h"
#include "tests/support/mirror_device.h"

namespace keel {
namespace {

using testing::ElementsAre;

// For causal sequences of these lengths, with 14 heads on an H100.
std::vector<Range> RunsOf(const std::vector<int64_t>& lengths, int multiprocessors = 132) {
  std::vector<int64_t> pairs(lengths.size());
  std::ranges::transform(lengths, pairs.begin(), [](int64_t each) { return each * each / 2; });
  return BackwardRuns(pairs, 14, multiprocessors);
}

TEST(VarlenTest, OnlyALongSequenceAmongShortOnesGetsItsOwnBackwardCall) {
  const std::vector<int64_t> one_long = {500, 500, 500, 8000, 500, 500, 500, 500, 500, 500};
  EXPECT_THAT(RunsOf(one_long), ElementsAre(Range{0, 3}, Range{3, 4}, Range{4, 10}));
  EXPECT_THAT(RunsOf({8000, 100, 100, 100, 100, 100, 100, 6000}),
              ElementsAre(Range{0, 1}, Range{1, 7}, Range{7, 8}));
  EXPECT_THAT(RunsOf(one_long, /*multiprocessors=*/0), ElementsAre(Range{0, 10}));
  EXPECT_THAT(RunsOf(std::vector<int64_t>(32, 1024)), ElementsAre(Range{0, 32}));
  EXPECT_THAT(RunsOf(std::vector<int64_t>(7, 8000)), ElementsAre(Range{0, 7}));
  EXPECT_THAT(RunsOf({10, 10, 10, 10, 600, 10, 10, 10, 10, 10}), ElementsAre(Range{0, 10}));
}

TEST(VarlenTest, PaddingLeavesFewShapesForCudnnToBuild) {
  std::set<std::pair<int64_t, int64_t>> shapes;
  for (int sequences = 30; sequences < 50; ++sequences) {
    std::vector<MaskedBlock> blocks(sequences);
    const Range all = {0, 8192 - 13 * sequences};
    for (int i = 0; i < sequences; ++i)
      blocks[i] = {all.Part(i, sequences), all.Part(i, sequences), BlockMask::kCausal};
    const auto calls = CallsToMerge(blocks, {{.wants_few_shapes = true}, 4});
    shapes.emplace(calls.at(0).forward.queries.size(),
                   calls.at(0).forward.query_starts.size(0) - 1);
  }
  EXPECT_THAT(shapes, ElementsAre(std::pair(7680, 64), std::pair(8192, 64)));
}

// Runs attention forward and backward on the mirror twice, and compares it with a masked softmax
// under autograd. Returns the cost of the second time.
DeviceCost CheckOnMirror(const std::vector<Segment>& segments, const std::string& kernel) {
  EXPECT_EQ(Must(ChooseKernels({Mirror(), at::kDouble, {4}}, {{"attention", kernel}}))
                .names.at("attention"),
            kernel);
  const int64_t tokens = segments.back().tokens.end;
  const at::Tensor allowed = at::zeros({tokens, tokens}, at::kBool);
  for (const auto& [own, prefix] : segments) {
    for (const Range keys : {own, prefix ? segments[*prefix].tokens : own})
      allowed.slice(0, own.begin, own.end).slice(1, keys.begin, keys.end).fill_(true);
  }
  at::manual_seed(0);
  const at::Tensor input = at::randn({tokens, 4, 4}, at::kDouble).requires_grad_();
  const at::Tensor grad = at::randn({tokens, 2, 4}, at::kDouble);
  const std::vector<at::Tensor> by_head = input.transpose(0, 1).split_with_sizes({2, 1, 1});
  const at::Tensor expected =
      at::where(allowed.tril(), by_head[0].matmul(by_head[1].mT()) / 2, -INFINITY)
          .softmax(2)
          .matmul(by_head[2])
          .transpose(0, 1);
  expected.backward(grad);

  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  const std::shared_ptr<const Attention> attention = LocalAttention(segments);
  const at::Tensor grad_there = grad.to(Mirror());
  DeviceCost cost;
  for (int layer = 0; layer < 2; ++layer) {
    const at::Tensor there = input.detach().to(Mirror()).requires_grad_();
    const DeviceCost before = ThreadDeviceCost();
    const std::vector<at::Tensor> qkv = there.split_with_sizes({2, 1, 1}, 1);
    const at::Tensor output = attention->Attend({qkv[0], qkv[1], qkv[2]}, {{0, 2}, 2});
    output.backward(grad_there);
    cost = ThreadDeviceCost() - before;
    EXPECT_TRUE(Close(output.detach().cpu(), expected));
    EXPECT_TRUE(Close(there.grad().cpu(), input.grad()));
  }
  EXPECT_EQ(cost.uploads, 0);
  return cost;
}

TEST(VarlenTest, SharedPromptsTakeOneCallEachWayUnlessTheirCopiesWouldBeLarge) {
  const std::vector<Segment> pairs = {{{0, 3}},   {{3, 4}, 0},   {{4, 9}, 0},   {{9, 10}},
                                      {{10, 17}}, {{17, 19}, 4}, {{19, 20}, 4}, {{20, 26}, 4}};
  EXPECT_EQ(CheckOnMirror(pairs, "varlen").attention_calls, 2);
  EXPECT_EQ(CheckOnMirror(pairs, "padded").attention_calls, 4);

  std::vector<Segment> group = {{{0, 30}}};
  for (int64_t start = 30; start < 40; ++start) group.push_back({{start, start + 1}, 0});
  EXPECT_EQ(CheckOnMirror(group, "varlen").attention_calls, 4);
}

TEST(VarlenTest, TheBackwardCallsAroundALongResponseGiveTheSameGradients) {
  std::vector<Segment> segments = {{{0, 5}}, {{5, 8}, 0}, {{8, 1108}, 0}};
  for (int64_t start = 1108; start < 1178; ++start) segments.push_back({{start, start + 1}});
  EXPECT_EQ(CheckOnMirror(segments, "varlen").attention_calls, 1 + 3);
}

}  // namespace
}  // namespace keel
