// axolotl's marks on a message, and its template-free rows, in which each of the `segments` has a
// `text` and a `label` that says whether it is trained on.
#include "framework/input/data/dialects/dialect.h"

namespace keel {
namespace {

absl::StatusOr<std::optional<LabelledSequence>> ReadSegments(const Fields& row,
                                                             int64_t /*vocabulary*/) {
  if (!row.HasData("segments")) return std::nullopt;
  const absl::StatusOr<Field> given = row.Data("segments", "");
  if (!given.ok() || !given->value.is_array() || given->value.empty() ||
      !given->value.front().contains("label") || !given->value.front().contains("text")) {
    row.MarkUnread("segments");  // Other data sets use this key for something else.
    return std::nullopt;
  }
  const Field& segments = *given;
  LabelledSequence sequence = {.name = segments.name};
  for (size_t i = 0; i < segments.value.size(); ++i) {
    const Json& segment = segments.value[i];
    if (!segment.is_object() || !segment.value("text", Json()).is_string() ||
        !segment.value("label", Json()).is_boolean()) {
      return InputError(Item(segments, i).name,
                        R"( must have a "text", and a "label" that is true or false)");
    }
    sequence.pieces.push_back({.text = segment["text"], .scored = segment["label"]});
  }
  return sequence;
}

}  // namespace

Dialect AxolotlDialect() {
  return {.keys = {{Meaning::kWeight, "train"},
                   {Meaning::kWeight, "training"},
                   {Meaning::kPartialWeights, "train_detail"},
                   {Meaning::kPartialWeights, "training_detail"}},
          .read_labelled = ReadSegments};
}

}  // namespace keel
