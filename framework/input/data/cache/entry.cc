#include "framework/input/data/cache/entry.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <ctime>
#include <type_traits>

#include "framework/core/base/digest.h"
#include "framework/input/data/cache/file_digests.h"
#include "framework/input/data/cache/record.h"

namespace keel {
namespace {

using HexDigest = std::array<char, Digest::kHexLength>;

struct Footer {
  EntryTotals totals;
  uint64_t record_bytes = 0;
  uint64_t report_bytes = 0;
  int64_t seal = 0;
  HexDigest key = {};
  HexDigest body_checksum = {};
  HexDigest own_checksum = {};
};
static_assert(std::has_unique_object_representations_v<Footer>, "padding would spoil its checksum");

template <typename Item>
std::string_view BytesOf(const Item* items, size_t count) {
  return {reinterpret_cast<const char*>(items), count * sizeof(Item)};
}

HexDigest ToArray(std::string_view hex) {
  HexDigest digits = {};
  hex.copy(digits.data(), digits.size());
  return digits;
}

HexDigest ChecksumOf(const Footer& footer) {
  return ToArray(Digest().Add(BytesOf(&footer, 1).substr(0, offsetof(Footer, own_checksum))).Hex());
}

// A *seal* is a timestamp in the past, stored in the footer. Once an entry's checksum is verified,
// its mtime is set to the seal, which lets later opens skip the checksum. Any write changes the
// mtime, however coarse the clock. The value is even because some file systems round to 2 seconds.
int64_t NewSeal() { return std::time(nullptr) / 2 * 2 - 10; }

// Errors are ignored, since an unsealed entry is only slower to open.
void Seal(const fs::path& path, int64_t seal) {
  const std::array<timespec, 2> times = {{{.tv_nsec = UTIME_OMIT}, {.tv_sec = seal}}};
  utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
}

bool IsSealed(const fs::path& path, int64_t seal) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 && info.st_mtim.tv_sec == seal && info.st_mtim.tv_nsec == 0;
}

fs::path IndexPath(const fs::path& path) { return path.string() + ".index"; }

}  // namespace

void EntryPart::Add(const Example& example) {
  offsets.push_back(records.size());
  AppendRecord(example, records);
  ++totals.examples;
  totals.tokens += CountTokens(example);
  totals.longest_sequence = std::max(totals.longest_sequence, LongestSequence(example));
}

absl::StatusOr<CacheEntry> CacheEntry::Open(const fs::path& path, std::string_view key) {
  CacheEntry entry;
  KEEL_ASSIGN_OR_RETURN(entry.file_, MappedFile::Open(path));
  const std::string_view bytes = entry.file_.bytes();
  if (bytes.size() < sizeof(Footer)) return RunError("it is cut short");
  const size_t body_bytes = bytes.size() - sizeof(Footer);
  Footer footer;
  std::memcpy(&footer, bytes.data() + body_bytes, sizeof(Footer));
  if (footer.own_checksum != ChecksumOf(footer) ||
      footer.record_bytes + footer.totals.examples * sizeof(uint64_t) + footer.report_bytes !=
          body_bytes) {
    return RunError("it is cut short or damaged");
  }
  if (footer.key != ToArray(key)) return RunError("it holds other data");
  if (!IsSealed(path, footer.seal)) {
    if (footer.body_checksum != ToArray(DigestOfStart(entry.file_, body_bytes))) {
      return RunError("it is damaged");
    }
    Seal(path, footer.seal);
  }

  absl::StatusOr<DataReport> report =
      DataReport::Parse(bytes.substr(body_bytes - footer.report_bytes, footer.report_bytes));
  if (!report.ok()) return RunError("it is damaged");
  entry.report_ = *std::move(report);
  entry.totals_ = footer.totals;
  entry.records_ = bytes.substr(0, footer.record_bytes);
  entry.offsets_ = std::span(reinterpret_cast<const uint64_t*>(bytes.data() + footer.record_bytes),
                             footer.totals.examples);
  return entry;
}

Example CacheEntry::operator[](int64_t index) const {
  KEEL_CHECK(offsets_[index] < records_.size());
  return ReadRecord(records_.subspan(offsets_[index]));
}

absl::StatusOr<EntryWriter> EntryWriter::Create(const fs::path& path) {
  KEEL_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(path));
  KEEL_ASSIGN_OR_RETURN(OutputFile index, OutputFile::Create(IndexPath(path)));
  return EntryWriter(path, std::move(file), std::move(index));
}

EntryWriter::EntryWriter(EntryWriter&& other) noexcept
    : path_(std::exchange(other.path_, {})),
      file_(std::move(other.file_)),
      index_(std::move(other.index_)),
      record_bytes_(other.record_bytes_),
      totals_(other.totals_),
      report_(std::move(other.report_)) {}

EntryWriter::~EntryWriter() {
  if (path_.empty()) return;
  unlink(path_.c_str());
  unlink(IndexPath(path_).c_str());
}

absl::Status EntryWriter::Append(EntryPart part) {
  for (uint64_t& offset : part.offsets) offset += record_bytes_;
  record_bytes_ += part.records.size();
  totals_.examples += part.totals.examples;
  totals_.tokens += part.totals.tokens;
  totals_.longest_sequence = std::max(totals_.longest_sequence, part.totals.longest_sequence);
  totals_.lengths += part.totals.lengths;
  report_ += part.report;
  KEEL_RETURN_IF_ERROR(file_.Append(BytesOf(part.records.data(), part.records.size())));
  return index_.Append(BytesOf(part.offsets.data(), part.offsets.size()));
}

absl::Status EntryWriter::Finish(std::string_view key) {
  KEEL_ASSIGN_OR_RETURN(const MappedFile index, MappedFile::Open(IndexPath(path_)));
  KEEL_RETURN_IF_ERROR(file_.Append(index.bytes()));
  const std::string report = report_.Serialize();
  KEEL_RETURN_IF_ERROR(file_.Append(report));
  KEEL_ASSIGN_OR_RETURN(const MappedFile body, MappedFile::Open(path_));
  Footer footer = {.totals = totals_,
                   .record_bytes = record_bytes_,
                   .report_bytes = report.size(),
                   .seal = NewSeal(),
                   .key = ToArray(key),
                   .body_checksum = ToArray(DigestOfStart(body, body.bytes().size()))};
  footer.own_checksum = ChecksumOf(footer);
  return file_.Append(BytesOf(&footer, 1));
}

}  // namespace keel
