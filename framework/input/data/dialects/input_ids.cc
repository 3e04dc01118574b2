// The pre-tokenised rows of transformers, TRL and axolotl: `input_ids`, with `labels` or a mask
// that says which are scored.
#include "framework/input/data/dialects/dialect.h"

namespace keel {
namespace {

constexpr int kIgnoredLabel = -100;

// Returns the list at `key`, which has an item for each id, or null if the row lacks the key.
absl::StatusOr<const Json*> ListForIds(const Fields& row, std::string_view key, size_t ids) {
  if (!row.HasData(key)) return nullptr;
  KEEL_ASSIGN_OR_RETURN(const Field field, row.Data(key, ""));
  if (field.value.is_array() && field.value.size() == ids) return &field.value;
  return InputError(field.name, " must be a list with an item for each of the ", ids, " input_ids");
}

// Clears each item of `flags` for which the row's mask has 0.
absl::Status ApplyMask(const Fields& row, std::string_view key, std::vector<bool>& flags) {
  KEEL_ASSIGN_OR_RETURN(const Json* mask, ListForIds(row, key, flags.size()));
  for (size_t i = 0; mask != nullptr && i < flags.size(); ++i) {
    const Json& item = (*mask)[i];
    if (item == 0 || item == false) {
      flags[i] = false;
    } else if (item != 1 && item != true) {
      return InputError('"' + std::string(key), "\"[", i, "] must be 0 or 1, but is ",
                        Describe(item));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<LabelledSequence>> ReadInputIds(const Fields& row,
                                                             int64_t vocabulary) {
  if (!row.HasData("input_ids")) return std::nullopt;
  KEEL_ASSIGN_OR_RETURN(const Field field, row.Data("input_ids", ""));
  KEEL_ASSIGN_OR_RETURN(const std::vector<TokenId> ids, AsIds(field, vocabulary));
  std::vector<bool> present(ids.size(), true);  // False for padding.
  std::vector<bool> scored(ids.size(), true);
  KEEL_RETURN_IF_ERROR(ApplyMask(row, "attention_mask", present));
  for (const std::string_view key : {"completion_mask", "assistant_masks", "loss_mask"}) {
    KEEL_RETURN_IF_ERROR(ApplyMask(row, key, scored));
  }
  KEEL_ASSIGN_OR_RETURN(const Json* labels, ListForIds(row, "labels", ids.size()));

  LabelledSequence sequence = {.name = field.name};
  for (size_t i = 0; i < ids.size(); ++i) {
    if (!present[i]) continue;
    if (labels != nullptr && (*labels)[i] != ids[i]) {
      if ((*labels)[i] != kIgnoredLabel) {
        return InputError("\"labels\"[", i, "] is ", Describe((*labels)[i]), ", and must be ",
                          kIgnoredLabel, " or the input id ", ids[i], ". Do not shift the labels");
      }
      scored[i] = false;
    }
    if (sequence.pieces.empty() || sequence.pieces.back().scored != scored[i]) {
      sequence.pieces.push_back({.scored = scored[i]});
    }
    sequence.pieces.back().ids.push_back(ids[i]);
  }
  return sequence;
}

}  // namespace

Dialect InputIdsDialect() { return {.read_labelled = ReadInputIds}; }

}  // namespace keel
