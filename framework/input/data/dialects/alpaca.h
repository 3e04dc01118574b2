// Alpaca's rows: an `instruction`, perhaps an `input`, and an `output`. LLaMA-Factory and ms-swift
// add a `system` text and a `history`, which Keel reads beside any other prompt as well.
#pragma once

#include <string>
#include <string_view>

#include "framework/core/base/status.h"
#include "framework/input/data/fields.h"

namespace keel {

inline constexpr std::string_view kInstructionKey = "instruction";
inline constexpr std::string_view kOutputKey = "output";

// Returns the instruction, followed by a blank line and the input if the row has one.
absl::StatusOr<std::string> ReadInstruction(const Fields& row);

// Returns the row's system text, or "" if it has none.
absl::StatusOr<std::string> ReadSystemText(const Fields& row);

}  // namespace keel
