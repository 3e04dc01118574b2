// Lets exact mode run the same machine code on processors with AVX2 and with AVX-512.
#pragma once

namespace keel {

bool HasAvx2();

// While this is on, the loops whose results depend on a vector's width use AVX2. It applies to the
// whole process, and requires HasAvx2().
void LimitLoopsToAvx2(bool is_limited);
bool LoopsAreLimitedToAvx2();

// Like HWY_DYNAMIC_DISPATCH, but it obeys that limit. Use it after including Highway.
#define KEEL_LIMITED_DISPATCH(function) \
  (LoopsAreLimitedToAvx2() ? HWY_CHOOSE_AVX2(function) : HWY_DYNAMIC_POINTER(function))

}  // namespace keel
