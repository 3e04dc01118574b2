#include "framework/compute/device/phase.h"

#include <atomic>

namespace keel {
namespace {

constinit Phase::Marker device_marker;
constinit std::atomic<uint64_t> phases_begun = 0;

}  // namespace

bool Phase::MarkWith(Marker marker) noexcept {
  device_marker = marker;
  return true;
}

uint64_t Phase::Begun() { return phases_begun; }

Phase::Phase(const char* name) {
  ++phases_begun;
  if (record_.isActive()) record_.before(name);
  if (device_marker.push != nullptr) device_marker.push(name);
}

Phase::~Phase() {
  if (device_marker.pop != nullptr) device_marker.pop();
}

}  // namespace keel
