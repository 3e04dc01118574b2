// Building blocks for kernel code that runs both on a GPU and, for testing, on the CPU.
//
// Several lanes share a row of a tensor. On a GPU a lane is a thread, and on the CPU the lanes run
// one after another. `Stored` is a tensor's element type, and `Wide` the type to compute in.
#pragma once

#include <cstdint>
#include <type_traits>

namespace keel {

#ifdef __CUDACC__
#define KEEL_ANYWHERE __host__ __device__
#else
#define KEEL_ANYWHERE
#endif

template <typename Stored>
using WideOf = std::conditional_t<std::is_same_v<Stored, double>, double, float>;

// Identifies one of the `count` lanes that share a row. Each lane handles every count-th pack of
// the row's elements.
struct Lane {
  int index;
  int count;
};

// A GPU thread can load this many bytes in one instruction, if the address is a multiple of it.
inline constexpr int kFullPackBytes = 16;

template <typename Stored>
inline constexpr int kFullPack = kFullPackBytes / sizeof(Stored);

// A pack: adjacent elements that are loaded or stored together.
template <typename Stored, int kSize>
struct alignas(kSize < kFullPack<Stored> ? sizeof(Stored) * kSize : kFullPackBytes) Packet {
  KEEL_ANYWHERE Stored& operator[](int i) { return values[i]; }
  KEEL_ANYWHERE const Stored& operator[](int i) const { return values[i]; }

  Stored values[kSize];  // NOLINT(modernize-avoid-c-arrays): std::array is not for device code.
};

template <typename Stored>
bool HasFullPacks(const Stored* rows, int64_t columns) {
  return reinterpret_cast<uintptr_t>(rows) % kFullPackBytes == 0 &&
         columns % kFullPack<Stored> == 0;
}

template <int kSize, typename Stored>
KEEL_ANYWHERE Packet<WideOf<Stored>, kSize> LoadWide(const Stored* place) {
  const Packet<Stored, kSize> pack = *reinterpret_cast<const Packet<Stored, kSize>*>(place);
  Packet<WideOf<Stored>, kSize> wide;
  for (int i = 0; i < kSize; ++i) wide[i] = static_cast<WideOf<Stored>>(pack[i]);
  return wide;
}

template <int kSize, typename Stored>
KEEL_ANYWHERE void StoreRounded(Stored* place, const Packet<WideOf<Stored>, kSize>& wide) {
  Packet<Stored, kSize> pack;
  for (int i = 0; i < kSize; ++i) pack[i] = static_cast<Stored>(wide[i]);
  *reinterpret_cast<Packet<Stored, kSize>*>(place) = pack;
}

}  // namespace keel
