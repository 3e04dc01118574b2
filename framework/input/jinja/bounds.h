// Limits on the stack, time and memory that a template may use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace keel::jinja {

inline constexpr int kDeepestSyntax = 200;
inline constexpr int kDeepestValue = 100;
inline constexpr int kDeepestEvaluation = 500;
inline constexpr size_t kLongestText = size_t{64} << 20;
inline constexpr size_t kLongestList = size_t{1} << 20;

// Sets this thread's budget of rendering steps. A step is one expression, one item of a list, or 32
// bytes of text.
void AllowSteps(int64_t steps);

// These deduct from the budget, and throw once it is used up. Any code that loops or allocates must
// call one of them.
void Charge(size_t steps);
void ChargeForText(size_t bytes);

// Appends `piece` and charges for it. Throws if `text` would grow beyond kLongestText.
void Append(std::string& text, std::string_view piece);

// A scope guard that counts one level of recursion in `depth`, and throws beyond `deepest`.
class Nesting {
 public:
  Nesting(int& depth, int deepest);
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  int& depth_;
};

}  // namespace keel::jinja
