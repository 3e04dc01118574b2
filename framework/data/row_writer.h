// From an example back to a row.
#pragma once

#include <string>
#include <vector>

#include "framework/data/load.h"
#include "framework/data/owned_example.h"

namespace keel {

// A line of pre-tokenised JSONL that loads as `example`, whose numbers are those of `columns`.
std::string ToJsonLine(const OwnedExample& example, const DataSettings& data, Responses shape,
                       const std::vector<NumberColumn>& columns);

}  // namespace keel
