#include "framework/device/phase.h"

namespace keel {
namespace {

constinit Phase::Marker device_marker;

}  // namespace

bool Phase::MarkWith(Marker marker) noexcept {
  device_marker = marker;
  return true;
}

Phase::Phase(const char* name) {
  if (record_.isActive()) record_.before(name);
  if (device_marker.push != nullptr) device_marker.push(name);
}

Phase::~Phase() {
  if (device_marker.pop != nullptr) device_marker.pop();
}

}  // namespace keel
