// What `keel inspect` shows. Totals count a prompt once for each of its responses.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "framework/input/data/dataset.h"
#include "framework/input/data/load.h"
#include "framework/input/tokenizer/tokenizer.h"

namespace keel {

// Every example, a line each: {"sequences": [{"ids": [5, 6, 7], "scored": [0, 1, 1]}]}.
void PrintExamplesAsJson(const Dataset& examples, std::ostream& out);

// The first `count` examples, then length statistics. Scored tokens are in colour, or else in
// brackets. Without a tokenizer, ids are shown. `responses` are those that loaded the data.
void PrintExamples(const LoadedData& data, const Tokenizer* tokenizer,
                   const std::vector<Column>& responses, int64_t count, bool colour,
                   std::ostream& out);

// "7,473 examples, 1,234,567 tokens; 3 rows truncated and 1 dropped at data.max_length". The
// second half is left out if both counts are 0. Documents that were cut or dropped follow.
std::string Summary(const LoadedData& data);

}  // namespace keel
