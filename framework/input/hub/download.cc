#include "framework/input/hub/download.h"

#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "framework/core/base/progress.h"
#include "framework/core/base/text.h"
#include "framework/input/hub/etag.h"
#include "framework/input/hub/partial_file.h"

namespace keel {
namespace {

constexpr int kMostDamagedCopies = 3;

// Where the next byte of a response's body belongs, and how long the whole file is.
struct BodyPlace {
  int64_t offset = 0;
  std::optional<int64_t> file_size;
};

absl::Status WrongSize(const Download& download, std::string_view sent, int64_t expected) {
  return RunError("the hub sent ", sent, " bytes of ", download.name, ", not ", expected);
}

// Parses the header "bytes FIRST-LAST/SIZE".
std::optional<BodyPlace> ParseContentRange(const std::string& header) {
  const std::vector<std::string_view> words = absl::StrSplit(header, absl::ByAnyChar(" -/"));
  int64_t first = 0;
  int64_t size = 0;
  const bool valid = words.size() == 4 && words[0] == "bytes" &&
                     absl::SimpleAtoi(words[1], &first) && absl::SimpleAtoi(words[3], &size);
  return valid ? std::optional(BodyPlace{first, size}) : std::nullopt;
}

std::string BytesOfAll(int64_t done, std::optional<int64_t> size) {
  std::string text = size ? HumanBytes(static_cast<double>(*size)) : "an unknown size";
  if (done > 0) text = absl::StrCat(HumanBytes(static_cast<double>(done)), " of ", text);
  return text;
}

// Discards `file` when the server cannot resume it, so that the next attempt asks for all of it.
absl::Status StartOver(const Download& download, PartialFile& file) {
  KEEL_RETURN_IF_ERROR(file.Discard());
  return TransientError("the hub did not send the rest of ", download.name);
}

// Returns where the response's body starts. A server may ignore the requested range.
absl::StatusOr<BodyPlace> StartOfBody(const Download& download, const HttpClient& http,
                                      PartialFile& file) {
  if (http.status() == 200) {
    // Without a known size, the bytes of an earlier attempt could reach past the end of this body.
    if (!download.size && file.size() > 0) KEEL_RETURN_IF_ERROR(file.Discard());
    int64_t length = 0;
    if (!absl::SimpleAtoi(http.Header("Content-Length").value_or(""), &length)) {
      return BodyPlace{0, download.size};
    }
    const int64_t expected = download.size.value_or(length);
    if (length != expected) return WrongSize(download, absl::StrCat(length), expected);
    return BodyPlace{0, length};
  }
  const std::optional<BodyPlace> start =
      ParseContentRange(http.Header("Content-Range").value_or(""));
  if (!start || start->offset > file.size() || start->file_size < file.size() ||
      (download.size && start->file_size != download.size)) {
    return StartOver(download, file);
  }
  return *start;
}

absl::Status Attempt(const Download& download, PartialFile& file, HttpClient& http) {
  if (download.size == file.size()) return absl::OkStatus();
  StatusLine(stderr).Print(absl::StrCat("Downloading ", download.name, " (",
                                        BytesOfAll(file.size(), download.size), ")"));
  TaskProgress progress("Downloading");
  bool started = false;
  BodyPlace place = {0, download.size};
  const HttpClient::BodySink write = [&](std::string_view bytes) -> absl::Status {
    if (!started) {
      KEEL_ASSIGN_OR_RETURN(place, StartOfBody(download, http, file));
      started = true;
    }
    const int64_t offset = place.offset;
    place.offset += std::ssize(bytes);
    const int64_t size = place.file_size.value_or(std::numeric_limits<int64_t>::max());
    if (place.offset > size) {
      KEEL_RETURN_IF_ERROR(file.Discard());
      return WrongSize(download, "too many", size);
    }
    progress.Show(size == 0 ? 1 : static_cast<double>(place.offset) / static_cast<double>(size),
                  BytesOfAll(place.offset, place.file_size));
    return file.Write(offset, bytes);
  };
  KEEL_RETURN_IF_ERROR(http.Get(download.url, write, file.size()));

  const int status = http.status();
  if (status == 416) return StartOver(download, file);
  if (status != 200 && status != 206) {
    return RunError("the hub answered HTTP ", status, " for ", download.name);
  }
  // An empty body never reaches the sink, and may be the whole of a file of unknown size.
  if (!started && !download.size) KEEL_RETURN_IF_ERROR(write(""));
  if (place.offset == place.file_size.value_or(place.offset)) return absl::OkStatus();
  // A complete body of the wrong size is not this file. It may be a proxy's own page.
  if (status == 200) return StartOver(download, file);
  return TransientError("the hub sent only part of ", download.name);
}

}  // namespace

absl::Status Complete(const Download& download, const fs::path& destination, HttpClient& http) {
  KEEL_ASSIGN_OR_RETURN(PartialFile file, PartialFile::Open(destination));
  if (download.size && file.size() > *download.size) KEEL_RETURN_IF_ERROR(file.Discard());
  for (int copies = 1;; ++copies) {
    KEEL_RETURN_IF_ERROR(
        http.Retry([&] { return Attempt(download, file, http); }, [&] { return file.size(); }));
    KEEL_RETURN_IF_ERROR(file.Sync());
    KEEL_ASSIGN_OR_RETURN(const bool intact, MatchesEtag(destination, download.etag));
    if (intact) return absl::OkStatus();
    KEEL_RETURN_IF_ERROR(file.Discard());
    const std::string damage =
        absl::StrCat(download.name, " does not match its hash ", download.etag);
    if (copies == kMostDamagedCopies) {
      return RunError(damage, " (tried ", copies, " times); check HF_ENDPOINT and any proxy");
    }
    StatusLine(stderr).Print("Trying again: " + damage);
  }
}

}  // namespace keel
