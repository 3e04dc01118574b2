// Bounds on the stack, time and memory that a template may take.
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

// Sets how many steps this thread's rendering may take from now on. A step is one expression, one
// item of a list, or 32 bytes of text.
void AllowSteps(int64_t steps);

// These fail once the steps are used up. Whatever loops or allocates calls one.
void Charge(size_t steps);
void ChargeForText(size_t bytes);

// Fails if `text` would grow too long.
void Append(std::string& text, std::string_view piece);

// Counts one level of recursion while it lives.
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
