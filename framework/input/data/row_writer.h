// Converts an example back into a row.
#pragma once

#include <string>
#include <vector>

#include "framework/input/data/owned_example.h"
#include "framework/input/data/row_settings.h"

namespace keel {

// Returns a line of pre-tokenised JSONL that loads as `example`. `columns` describes the example's
// numbers.
std::string ToJsonLine(const OwnedExample& example, const RowSettings& data, Responses shape,
                       const std::vector<NumberColumn>& columns);

}  // namespace keel
