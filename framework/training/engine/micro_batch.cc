#include "framework/training/engine/micro_batch.h"

#include <ATen/ATen.h>

#include "framework/compute/device/upload.h"

namespace keel {
namespace {

int64_t SequenceLength(const Example& example, size_t response) {
  return std::ssize(example.prompt) + std::ssize(example.responses[response]);
}

// Cuts each piece between any two responses whose sequences lie on either side of a switch.
Pieces CutAtSwitches(const Batch& batch, const Pieces& pieces, std::span<const int64_t> switches) {
  Pieces cut;
  for (const auto& [index, responses] : pieces) {
    const Example& example = batch.examples()[index];
    cut.push_back({index, {responses.begin, responses.begin + 1}});
    for (int64_t i = responses.begin + 1; i < responses.end; ++i) {
      const auto separates = [&](int64_t length) {
        return (SequenceLength(example, i) > length) != (SequenceLength(example, i - 1) > length);
      };
      if (std::ranges::any_of(switches, separates)) cut.push_back({index, {i, i}});
      ++cut.back().responses.end;
    }
  }
  return cut;
}

}  // namespace

PackingRules PackingRules::For(const ModelShape& model, const ModelShape& reference) {
  PackingRules rules = {.own_rows = !model.has_logits,
                        .keeps_last_tokens = model.expert_layers > 0};
  for (const int64_t length : {model.length_switch, reference.length_switch}) {
    if (length > 0) rules.length_switches.push_back(length);
  }
  return rules;
}

PackedExamples PackedExamples::Of(const Batch& batch, const Pieces& pieces,
                                  const PackingRules& rules) {
  PackedExamples packed;
  int64_t targets = 0;
  const auto append = [&](TokenId id, int64_t position, bool scored, int64_t copies,
                          int64_t length) {
    packed.ids.push_back(id);
    packed.positions.push_back(position);
    packed.target.push_back(scored ? targets++ : kUnscored);
    packed.copies.push_back(copies);
    if (!rules.length_switches.empty()) packed.sequence_lengths.push_back(length);
  };
  const auto end_segment = [&](std::optional<size_t> prefix) {
    const int64_t begin = packed.segments.empty() ? 0 : packed.segments.back().tokens.end;
    packed.segments.push_back({{begin, std::ssize(packed.ids)}, prefix});
  };
  for (const Piece& piece : CutAtSwitches(batch, pieces, rules.length_switches)) {
    const Example example = ViewOf(batch, piece);
    const TokenSpan prompt = example.prompt;
    const int64_t lag = rules.own_rows ? 0 : 1;  // From a row to the token that it scores.
    const int64_t shared = std::max<int64_t>(std::ssize(prompt) - lag, 0);
    for (int64_t position = 0; position < shared; ++position)
      append(prompt[position], position, /*scored=*/false, piece.responses.size(),
             SequenceLength(example, 0));
    std::optional<size_t> prefix;
    if (example.responses.size() > 1 && shared > 0) {
      prefix = packed.segments.size();
      end_segment(std::nullopt);
    }
    for (size_t i = 0; i < example.responses.size(); ++i) {
      const TokenSpan response = example.responses[i];
      const int64_t end = std::ssize(response) - (rules.keeps_last_tokens ? 0 : lag);
      // The index -1 is the prompt's last token.
      for (int64_t index = shared - std::ssize(prompt); index < end; ++index) {
        append(index < 0 ? prompt.back() : response[index], std::ssize(prompt) + index,
               index + lag < std::ssize(response) && example.IsScored(i, index + lag), 1,
               SequenceLength(example, i));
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
  BlockInputs inputs = {mine(packed.ids), mine(packed.positions), std::move(attention)};
  inputs.position_limit = packed.positions.empty() ? 0 : std::ranges::max(packed.positions) + 1;
  if (!packed.sequence_lengths.empty()) inputs.sequence_lengths = mine(packed.sequence_lengths);
  return {.inputs = std::move(inputs),
          .scored = all.Select(target.index_select(0, rows)),
          .scored_rows = rows,
          .copies = mine(packed.copies)};
}

void MicroBatch::MoveTo(c10::Device device, const Batch& batch_there) {
  for (at::Tensor* column :
       {&inputs.ids, &inputs.positions, &inputs.sequence_lengths, &scored_rows})
    *column = Upload(*column, device);
  scored = scored.On(device, batch_there);
}

}  // namespace keel
