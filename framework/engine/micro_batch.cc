#include "framework/engine/micro_batch.h"

#include <ATen/ATen.h>

namespace keel {

PackedExamples PackedExamples::Of(const Batch& batch, const Pieces& pieces, bool own_rows) {
  PackedExamples packed;
  int64_t targets = 0;
  const auto append = [&](TokenSpan tokens, int64_t position, bool scored) {
    for (const TokenId id : tokens) {
      packed.ids.push_back(id);
      packed.positions.push_back(position++);
      packed.target.push_back(scored ? targets++ : kUnscored);
    }
  };
  const auto end_segment = [&](std::optional<size_t> prefix) {
    const int64_t begin = packed.segments.empty() ? 0 : packed.segments.back().tokens.end;
    packed.segments.push_back({{begin, std::ssize(packed.ids)}, prefix});
  };

  for (const Piece& piece : pieces) {
    const Example example = ViewOf(batch, piece);
    const auto& [prompt, responses, numbers] = example;
    const TokenSpan shared = own_rows || prompt.empty() ? prompt : prompt.first(prompt.size() - 1);
    append(shared, 0, /*scored=*/false);
    std::optional<size_t> prefix;
    if (responses.size() > 1 && !shared.empty()) {
      prefix = packed.segments.size();
      end_segment(std::nullopt);
    }
    for (const TokenSpan response : responses) {
      if (own_rows) {
        const TokenSpan scored = example.Targets(response);
        const int64_t skipped = std::ssize(response) - std::ssize(scored);
        append(response.first(skipped), 0, /*scored=*/false);
        append(scored, std::ssize(prompt) + skipped, /*scored=*/true);
      } else {
        append(prompt.subspan(shared.size()), std::ssize(shared), /*scored=*/true);
        append(response.first(response.size() - 1), std::ssize(prompt), /*scored=*/true);
      }
      end_segment(prefix);
    }
  }
  return packed;
}

MicroBatch MicroBatch::Of(const PackedExamples& packed, const ScoredTokens& all,
                          std::shared_ptr<const Attention> attention) {
  const at::Tensor held = IndexTensor(attention->tokens());
  const auto mine = [&](const std::vector<int64_t>& column) {
    return IndexTensor(column).index_select(0, held);
  };
  const at::Tensor target = mine(packed.target);
  const at::Tensor rows = (target != PackedExamples::kUnscored).nonzero().flatten();
  return {.inputs = {mine(packed.ids), mine(packed.positions), std::move(attention)},
          .scored = all.Select(target.index_select(0, rows)),
          .scored_rows = rows};
}

}  // namespace keel
