#include "framework/input/jinja/bounds.h"

#include "framework/input/jinja/error.h"

namespace keel::jinja {
namespace {

thread_local int64_t steps_left = 0;

}  // namespace

void AllowSteps(int64_t steps) { steps_left = steps; }

void Charge(size_t steps) {
  steps_left -= static_cast<int64_t>(steps);
  if (steps_left < 0) Fail("rendering takes too many steps");
}

void ChargeForText(size_t bytes) { Charge(1 + bytes / 32); }

void Append(std::string& text, std::string_view piece) {
  if (text.size() + piece.size() > kLongestText) {
    Fail("a text is longer than ", kLongestText >> 20, " MiB");
  }
  ChargeForText(piece.size());
  text += piece;
}

Nesting::Nesting(int& depth, int deepest) : depth_(depth) {
  if (depth_ == deepest) Fail("the template nests more than ", deepest, " levels deep");
  ++depth_;
}

}  // namespace keel::jinja
