// A mixture of experts, in place of a layer's MLP.
#pragma once

#include <memory>

#include "models/decoder/mlp.h"

namespace keel {

std::unique_ptr<FeedForward> AddMixture(const DecoderSpec& spec, int64_t layer,
                                        const LayerBuilder& add);

}  // namespace keel
