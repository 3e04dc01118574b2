#include "framework/logging/event_file.h"

#include <bit>
#include <cstdint>

#include <absl/crc/crc32c.h>

namespace keel {
namespace {

// Field numbers, from TensorBoard's event.proto and summary.proto.
enum EventField { kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5, kSessionLog = 7 };
enum SummaryField { kValue = 1 };
enum ValueField { kTag = 1, kSimpleValue = 2 };
enum SessionLogField { kStatus = 1 };
constexpr int kStatusStart = 1;

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

template <typename Number>
std::string LittleEndian(Number number) {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

std::string Varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

std::string Field(int number, WireType type, std::string_view bytes) {
  return absl::StrCat(Varint(number << 3 | type), type == kDelimited ? Varint(bytes.size()) : "",
                      bytes);
}

std::string WithChecksum(const std::string& bytes) {
  const auto crc = static_cast<uint32_t>(absl::ComputeCrc32c(bytes));
  return bytes + LittleEndian<uint32_t>(std::rotr(crc, 15) + 0xa282ead8);
}

std::string Record(double time, const std::string& fields) {
  const std::string event = Field(kWallTime, kFixed64, LittleEndian(time)) + fields;
  return WithChecksum(LittleEndian<uint64_t>(event.size())) + WithChecksum(event);
}

}  // namespace

std::string OpeningRecords(double time) {
  const std::string start = Field(kStatus, kVarint, Varint(kStatusStart));
  return Record(time, Field(kFileVersion, kDelimited, "brain.Event:2")) +
         Record(time, Field(kSessionLog, kDelimited, start));
}

std::string StepRecord(double time, const Metrics& metrics) {
  std::string summary;
  for (const auto& [key, value] : metrics.entries()) {
    if (key == "step") continue;
    const std::string scalar = LittleEndian(static_cast<float>(value));
    summary += Field(kValue, kDelimited,
                     Field(kTag, kDelimited, key) + Field(kSimpleValue, kFixed32, scalar));
  }
  const auto step = static_cast<uint64_t>(metrics.At("step"));
  return Record(time, Field(kStep, kVarint, Varint(step)) + Field(kSummary, kDelimited, summary));
}

}  // namespace keel
