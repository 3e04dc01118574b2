// Python's operators.
#pragma once

#include <cstddef>
#include <string_view>

#include "framework/input/jinja/value.h"

namespace keel::jinja {

using Operator = Value (*)(const Value& left, const Value& right);

// Returns the operator spelled "+", "<=", "not in" and so on, or null if there is none.
Operator FindOperator(std::string_view spelling);

bool Less(const Value& a, const Value& b);
bool Contains(const Value& whole, const Value& part);

// Behaves like std::string_view::find, but runs in linear time and charges the step budget.
size_t Search(std::string_view text, std::string_view part);

}  // namespace keel::jinja
