#include "framework/compute/simd/instruction_set.h"

#include <hwy/targets.h>

#include <atomic>

namespace keel {
namespace {

std::atomic<bool> limited_to_avx2 = false;

}  // namespace

bool HasAvx2() { return (hwy::SupportedTargets() & HWY_TARGETS & HWY_AVX2) != 0; }
void LimitLoopsToAvx2(bool is_limited) { limited_to_avx2 = is_limited; }
bool LoopsAreLimitedToAvx2() { return limited_to_avx2; }

}  // namespace keel
