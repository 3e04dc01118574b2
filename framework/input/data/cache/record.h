// A record is one serialised example, in this machine's byte order. Its layout is:
//
//   uint32  the counts of responses, of masks, of columns, of the prompt's tokens and of the row's
//           bytes
//   uint32  each response's count of tokens
//   uint32  each column's Per and count of numbers
//   int32   the prompt's tokens, then each response's
//   uint8   each mask, then the text of a prompt's row
//   double  each column's numbers
//
// Zero padding aligns the doubles, and therefore the next record, to 8 bytes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "framework/input/data/example.h"

namespace keel {

// Appends the record of `example` to `bytes`, which must be empty or hold only whole records.
void AppendRecord(const Example& example, std::vector<char>& bytes);

// Returns a view of the record at the start of `bytes`, which must be 8-byte aligned.
Example ReadRecord(std::span<const char> bytes);

// Returns the tokens in all of the example's sequences. The prompt counts once per response, or
// once if there is no response.
int64_t CountTokens(const Example& example);

// Returns the length of the prompt plus the longest response.
int64_t LongestSequence(const Example& example);

}  // namespace keel
