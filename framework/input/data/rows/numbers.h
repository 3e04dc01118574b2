// The numbers that a row gives for a loss or a trainer.
#pragma once

#include "framework/core/base/status.h"
#include "framework/input/data/fields.h"
#include "framework/input/data/owned_example.h"

namespace keel {

// The row's numbers for the responses of `example`. If `single`, rows have one response and not a
// list of them, so a list of numbers is for its tokens.
absl::StatusOr<OwnedExample::Column> NumbersOf(const Fields& row, const NumberColumn& column,
                                               const OwnedExample& example, bool single);

}  // namespace keel
