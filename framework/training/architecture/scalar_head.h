// A scalar head on any architecture.
#pragma once

#include <memory>
#include <string_view>

#include "framework/training/architecture/model.h"

namespace keel {

// As in transformers' classifiers. [1, width]
inline constexpr std::string_view kScalarHeadWeight = "score.weight";

inline constexpr std::string_view kClassifierSuffix = "ForSequenceClassification";

// Without its logits, the result is what transformers calls a classifier with one label.
std::shared_ptr<const Architecture> WithScalarHead(std::shared_ptr<const Architecture> decoder,
                                                   bool keep_logits);

}  // namespace keel
