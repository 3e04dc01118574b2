#include "framework/output/loggers/event_file.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <utility>

#include <absl/crc/crc32c.h>
#include <absl/strings/strip.h>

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

std::string Frame(const std::string& event) {
  return WithChecksum(LittleEndian<uint64_t>(event.size())) + WithChecksum(event);
}

std::string Record(double time, const std::string& fields) {
  return Frame(Field(kWallTime, kFixed64, LittleEndian(time)) + fields);
}

// Removes a record from the front of `rest` and returns its event, or nullopt if the record is
// incomplete or corrupt.
std::optional<std::string_view> TakeEvent(std::string_view& rest) {
  uint64_t size = 0;
  constexpr size_t kHeadBytes = sizeof(size) + sizeof(uint32_t);
  if (rest.size() < kHeadBytes) return std::nullopt;
  std::memcpy(&size, rest.data(), sizeof(size));
  const std::string_view event = rest.substr(kHeadBytes, size);
  if (!absl::ConsumePrefix(&rest, Frame(std::string(event)))) return std::nullopt;
  return event;
}

// Reads the step field, which follows the time. Returns 0 if the event has none.
uint64_t StepOf(std::string_view event) {
  constexpr size_t kTimeBytes = 1 + sizeof(double);
  event.remove_prefix(std::min(kTimeBytes, event.size()));
  if (!absl::ConsumePrefix(&event, Field(kStep, kVarint, ""))) return 0;
  uint64_t step = 0;
  for (size_t i = 0; i < event.size() && 7 * i < 64; ++i) {
    const uint64_t byte = static_cast<uint8_t>(event[i]);
    step |= (byte & 0x7f) << 7 * i;
    if (byte < 0x80) break;
  }
  return step;
}

}  // namespace

std::string OpeningRecords(double time, int64_t first_step) {
  const std::string step = first_step > 1 ? Field(kStep, kVarint, Varint(first_step)) : "";
  const std::string start = Field(kStatus, kVarint, Varint(kStatusStart));
  return Record(time, Field(kFileVersion, kDelimited, "brain.Event:2")) +
         Record(time, step + Field(kSessionLog, kDelimited, start));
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

size_t BytesBeforeStep(std::string_view file, int64_t step) {
  size_t bytes = 0;
  for (std::string_view rest = file; const auto event = TakeEvent(rest);) {
    if (std::cmp_greater_equal(StepOf(*event), step)) break;
    bytes = file.size() - rest.size();
  }
  return bytes;
}

}  // namespace keel
