// From an example back to a row.
#pragma once

#include <string>
#include <vector>

#include "framework/input/data/owned_example.h"
#include "framework/input/data/row_settings.h"

namespace keel {

// A line of pre-tokenised JSONL that loads as `example`, whose numbers are those of `columns`.
std::string ToJsonLine(const OwnedExample& example, const RowSettings& data, Responses shape,
                       const std::vector<NumberColumn>& columns);

}  // namespace keel
