#include "framework/training/exact/exact_attention.h"

#include <utility>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/exact/ordered_attention.h"

namespace keel {
namespace {

class AttentionOfTrees : public AttentionWithOptions {
 public:
  // A prompt's segment comes directly before those of its responses.
  explicit AttentionOfTrees(const std::vector<Segment>& segments)
      : tokens_(Indices({0, segments.empty() ? 0 : segments.back().tokens.end})) {
    for (const auto& [tokens, prefix] : segments) {
      prefix ? trees_.back().branches.push_back(tokens) : trees_.push_back({tokens});
    }
  }

  const std::vector<int64_t>& tokens() const override { return tokens_; }

  at::Tensor AttendWith(const Qkv& in, const Heads& /*heads*/,
                        const AttentionOptions& options) const override {
    const WholeAttention whole =
        AttendInOrder({in.q.detach(), in.k.detach(), in.v.detach()}, trees_, options);
    return WithBackward(whole.output, {in.q, in.k, in.v},
                        [backward = whole.backward](const at::Tensor& grad) {
                          const auto [q, k, v] = backward(grad);
                          return std::vector{q, k, v};
                        });
  }

 private:
  std::vector<int64_t> tokens_;
  std::vector<TokenTree> trees_;
};

class KeysForEachQueryHead : public AttentionWithOptions {
 public:
  explicit KeysForEachQueryHead(std::shared_ptr<const Attention> split)
      : split_(std::move(split)) {}

  const std::vector<int64_t>& tokens() const override { return split_->tokens(); }

  at::Tensor AttendWith(const Qkv& in, const Heads& heads,
                        const AttentionOptions& options) const override {
    const auto repeated = [&](const at::Tensor& x) {
      return WithBackward(x.detach().repeat_interleave(heads.queries_per_key, 1), {x},
                          [keys = x.size(1)](const at::Tensor& grad) {
                            return std::vector{SumHeadsInOrder(grad, keys)};
                          });
    };
    return split_->AttendWith({in.q, repeated(in.k), repeated(in.v)}, {heads.queries, 1}, options);
  }

 private:
  std::shared_ptr<const Attention> split_;
};

}  // namespace

std::shared_ptr<const Attention> ExactAttention(const std::vector<Segment>& segments) {
  return std::make_shared<AttentionOfTrees>(segments);
}

std::shared_ptr<const Attention> WithKeysForEachQueryHead(std::shared_ptr<const Attention> split) {
  return std::make_shared<KeysForEachQueryHead>(std::move(split));
}

}  // namespace keel
