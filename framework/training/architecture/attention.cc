#include "framework/training/architecture/attention.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include "framework/compute/kernels/attention_plan.h"
#include "framework/compute/kernels/autograd.h"

namespace keel {
namespace {

AttentionPlan PlanOf(const std::vector<Segment>& segments) {
  std::vector<AttentionBlock> blocks;
  blocks.reserve(segments.size());
  for (const Segment& segment : segments) {
    blocks.push_back({.queries = segment.tokens, .keys = segment.tokens, .causal = true});
  }
  for (const Segment& segment : segments) {
    if (!segment.prefix) continue;
    const Range keys = segments[*segment.prefix].tokens;
    AttentionBlock& last = blocks.back();
    if (!last.causal && last.keys == keys && last.queries.end == segment.tokens.begin) {
      last.queries.end = segment.tokens.end;  // All responses read their prompt in one call.
    } else {
      blocks.push_back({.queries = segment.tokens, .keys = keys});
    }
  }
  const std::vector<int64_t> positions = PositionsOfTokens(segments);
  return AttentionPlan(blocks, {positions, positions});
}

class Local : public AttentionWithOptions {
 public:
  explicit Local(const std::vector<Segment>& segments)
      : tokens_(Indices({0, segments.empty() ? 0 : segments.back().tokens.end})),
        plan_(PlanOf(segments)) {}

  const std::vector<int64_t>& tokens() const override { return tokens_; }

  at::Tensor AttendWith(const Qkv& in, const Heads& heads,
                        const AttentionOptions& options) const override {
    const auto [q, k, v] = WithEvenGroups(in, heads);
    const WholeAttention whole =
        plan_.With(options).AttendAll({q.detach(), k.detach(), v.detach()});
    return WithBackward(whole.output, {q, k, v},
                        [backward = whole.backward](const at::Tensor& grad) {
                          const Qkv grads = backward(grad);
                          return std::vector{grads.q, grads.k, grads.v};
                        });
  }

 private:
  std::vector<int64_t> tokens_;
  AttentionPlan plan_;
};

}  // namespace

at::Tensor Attention::AttendWith(const Qkv& in, const Heads& heads,
                                 const AttentionOptions& options) const {
  if (options.window > 0 || options.soft_cap > 0) {
    throw std::invalid_argument(absl::StrCat(
        "the model needs ", options.window > 0 ? "a sliding window" : "a soft cap",
        " in its attention, and the plugin that parallel.sp_attention or parallel.cp_attention ",
        "names does not override Attention::AttendWith"));
  }
  if (!options.scale) return Attend(in, heads);
  return Attend({in.q * (*options.scale * std::sqrt(in.q.size(2))), in.k, in.v}, heads);
}

std::vector<int64_t> PositionsOfTokens(const std::vector<Segment>& segments) {
  std::vector<int64_t> positions;
  for (const auto& [tokens, prefix] : segments) {
    const int64_t first = prefix ? segments[*prefix].tokens.size() : 0;
    for (int64_t i = 0; i < tokens.size(); ++i) positions.push_back(first + i);
  }
  return positions;
}

// Only the first and the last key head can serve fewer than a whole group.
bool Heads::is_even() const {
  const Range used = keys();
  if (used.size() <= 1) return true;
  const int64_t first = (used.begin + 1) * queries_per_key - queries.begin;
  const int64_t last = queries.end - (used.end - 1) * queries_per_key;
  return first == last && queries.size() == used.size() * first;
}

std::shared_ptr<const Attention> LocalAttention(const std::vector<Segment>& segments) {
  return std::make_shared<Local>(segments);
}

Qkv WithEvenGroups(const Qkv& in, const Heads& heads) {
  if (heads.is_even()) return in;
  const at::Tensor key_of_query =
      at::arange(heads.queries.begin, heads.queries.end, in.q.options().dtype(at::kLong))
          .floor_divide_(heads.queries_per_key)
          .sub_(heads.keys().begin);
  // The queries are copied because, as a view, they could keep the unrepeated keys in memory.
  return {in.q.contiguous(), in.k.index_select(1, key_of_query),
          in.v.index_select(1, key_of_query)};
}

}  // namespace keel
