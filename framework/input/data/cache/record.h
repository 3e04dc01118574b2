// An example as bytes, in this machine's byte order. A record holds:
//
//   uint32  the counts of responses, of masks, of columns and of the prompt's tokens
//   uint32  each response's count of tokens
//   uint32  each column's Per and count of numbers
//   int32   the prompt's tokens, then each response's
//   uint8   each mask
//   double  each column's numbers
//
// Zeros bring the numbers, and so the next record, to a multiple of 8 bytes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "framework/input/data/example.h"

namespace keel {

// `bytes` holds whole records, if any.
void AppendRecord(const Example& example, std::vector<char>& bytes);

// A view of the record at the start of `bytes`, whose address is a multiple of 8.
Example ReadRecord(std::span<const char> bytes);

// A prompt counts once for each of its responses.
int64_t CountTokens(const Example& example);

// The most tokens in the prompt and one response together.
int64_t LongestSequence(const Example& example);

}  // namespace keel
