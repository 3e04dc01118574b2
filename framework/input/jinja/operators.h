// Python's operators.
#pragma once

#include <cstddef>
#include <string_view>

#include "framework/input/jinja/value.h"

namespace keel::jinja {

using Operator = Value (*)(const Value& left, const Value& right);

// The operator that is spelled "+", "<=", "not in" and so on, or null.
Operator FindOperator(std::string_view spelling);

bool Less(const Value& a, const Value& b);
bool Contains(const Value& whole, const Value& part);

// std::string_view::find, in linear time, and paid for.
size_t Search(std::string_view text, std::string_view part);

}  // namespace keel::jinja
