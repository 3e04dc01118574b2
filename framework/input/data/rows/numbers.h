// The numbers that a row gives for a loss or a trainer.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "framework/core/base/status.h"
#include "framework/input/chat/chat_encoder.h"
#include "framework/input/data/fields.h"
#include "framework/input/data/owned_example.h"

namespace keel {

// The row's numbers for the responses of `example`. If `single`, rows have one response and not a
// list of them, so a list of numbers is for its tokens.
absl::StatusOr<OwnedExample::Column> NumbersOf(const Fields& row, const NumberColumn& column,
                                               const OwnedExample& example, bool single);

// Returns a column of a prompt's Example::row, where it must be one number.
absl::StatusOr<double> NumberInRow(std::string_view row_text, const NumberColumn& column);

// The name under which a loss reads the weights of a conversation's turns, as numbers per token.
inline constexpr std::string_view kTurnWeightKey = "weight";

// Returns an item for each of `columns`. That of kTurnWeightKey holds the weights of the turns in
// `sequences`, unless the row has such a key itself, and the others are empty. It is an error if a
// turn has a weight other than 1 and no column takes it.
absl::StatusOr<std::vector<OwnedExample::Column>> TurnWeights(
    const Fields& row, const std::vector<NumberColumn>& columns,
    std::span<const MaskedTokens> sequences);

}  // namespace keel
