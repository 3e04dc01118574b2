// The output of `keel inspect`. Token totals count a prompt once for each of its responses.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "framework/input/data/dataset.h"
#include "framework/input/data/load.h"
#include "framework/input/tokenizer/tokenizer.h"

namespace keel {

// Prints one line per example, such as {"sequences": [{"ids": [5, 6, 7], "scored": [0, 1, 1]}]}.
void PrintExamplesAsJson(const Dataset& examples, std::ostream& out);

// Prints the first `count` examples, then length statistics. Scored tokens are highlighted if
// `colour` is set, and bracketed otherwise. If `tokenizer` is null, ids are printed instead of
// text. `responses` must be the columns with which the data was loaded.
void PrintExamples(const LoadedData& data, const Tokenizer* tokenizer,
                   const std::vector<Column>& responses, int64_t count, bool colour,
                   std::ostream& out);

// Returns a line such as "7,473 examples, 1,234,567 tokens; 3 rows truncated and 1 dropped at
// data.max_length". The second half is omitted if both of its counts are 0. Counts of documents
// that were cut or dropped follow, if there are any.
std::string Summary(const LoadedData& data);

}  // namespace keel
