#include "framework/training/engine/micro_batch.h"

#include <ATen/ATen.h>

#include "framework/compute/device/upload.h"

namespace keel {

PackedExamples PackedExamples::Of(const Batch& batch, const Pieces& pieces, bool own_rows) {
  PackedExamples packed;
  int64_t targets = 0;
  const auto append = [&](TokenId id, int64_t position, bool scored) {
    packed.ids.push_back(id);
    packed.positions.push_back(position);
    packed.target.push_back(scored ? targets++ : kUnscored);
  };
  const auto end_segment = [&](std::optional<size_t> prefix) {
    const int64_t begin = packed.segments.empty() ? 0 : packed.segments.back().tokens.end;
    packed.segments.push_back({{begin, std::ssize(packed.ids)}, prefix});
  };

  for (const Piece& piece : pieces) {
    const Example example = ViewOf(batch, piece);
    const TokenSpan prompt = example.prompt;
    const int64_t lag = own_rows ? 0 : 1;  // From a row to the token that it scores.
    const int64_t shared = std::max<int64_t>(std::ssize(prompt) - lag, 0);
    for (int64_t position = 0; position < shared; ++position)
      append(prompt[position], position, /*scored=*/false);
    std::optional<size_t> prefix;
    if (example.responses.size() > 1 && shared > 0) {
      prefix = packed.segments.size();
      end_segment(std::nullopt);
    }
    for (size_t i = 0; i < example.responses.size(); ++i) {
      const TokenSpan response = example.responses[i];
      // The index -1 is the prompt's last token.
      for (int64_t index = shared - std::ssize(prompt); index + lag < std::ssize(response);
           ++index) {
        append(index < 0 ? prompt.back() : response[index], std::ssize(prompt) + index,
               example.IsScored(i, index + lag));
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

void MicroBatch::MoveTo(c10::Device device, const Batch& batch_there) {
  for (at::Tensor* column : {&inputs.ids, &inputs.positions, &scored_rows})
    *column = Upload(*column, device);
  scored = scored.On(device, batch_there);
}

}  // namespace keel
