// Adds a scalar head to any architecture.
#pragma once

#include <memory>
#include <string_view>

#include "framework/training/architecture/model.h"

namespace keel {

// The name of the head's [1, width] weight, as in transformers' sequence classifiers.
inline constexpr std::string_view kScalarHeadWeight = "score.weight";

inline constexpr std::string_view kClassifierSuffix = "ForSequenceClassification";

// Returns `decoder` with a scalar head. Unless `keep_logits` is set, the output head is removed,
// and the result is what transformers calls a sequence classifier with one label.
std::shared_ptr<const Architecture> WithScalarHead(std::shared_ptr<const Architecture> decoder,
                                                   bool keep_logits);

}  // namespace keel
