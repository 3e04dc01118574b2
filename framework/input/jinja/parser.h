// Parses a template's tags.
#pragma once

#include <span>

#include "framework/input/jinja/lexer.h"
#include "framework/input/jinja/syntax.h"

namespace keel::jinja {

// `tokens` must outlive the result.
Block Parse(std::span<const Token> tokens);

}  // namespace keel::jinja
