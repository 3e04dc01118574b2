#include "framework/input/hub/download.h"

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

absl::Status WrongSize(const Download& download, std::string_view sent) {
  return RunError("the hub sent ", sent, " bytes of ", download.name, ", not ", download.size);
}

// Returns FIRST from the header "bytes FIRST-LAST/SIZE", provided that SIZE equals `size`.
std::optional<int64_t> StartOfRange(const std::string& content_range, int64_t size) {
  const std::vector<std::string_view> words = absl::StrSplit(content_range, absl::ByAnyChar(" -/"));
  int64_t first = 0;
  const bool valid = words.size() == 4 && words[0] == "bytes" && words[3] == absl::StrCat(size) &&
                     absl::SimpleAtoi(words[1], &first);
  return valid ? std::optional(first) : std::nullopt;
}

// Discards `file` when the server cannot resume it, so that the next attempt asks for all of it.
absl::Status StartOver(const Download& download, PartialFile& file) {
  KEEL_RETURN_IF_ERROR(file.Discard());
  return TransientError("the hub did not send the rest of ", download.name);
}

// Returns the file offset at which the response's body starts. A server may ignore the requested
// range.
absl::StatusOr<int64_t> OffsetOfBody(const Download& download, const HttpClient& http,
                                     PartialFile& file) {
  if (http.status() == 200) {
    int64_t length = 0;
    const bool stated = absl::SimpleAtoi(http.Header("Content-Length").value_or(""), &length);
    if (stated && length != download.size) return WrongSize(download, absl::StrCat(length));
    return 0;
  }
  const std::optional<int64_t> start =
      StartOfRange(http.Header("Content-Range").value_or(""), download.size);
  if (!start || *start > file.size()) return StartOver(download, file);
  return *start;
}

absl::Status Attempt(const Download& download, PartialFile& file, HttpClient& http) {
  if (file.size() == download.size) return absl::OkStatus();
  const auto bytes_of_all = [&](int64_t done) {
    return (done == 0 ? "" : HumanBytes(static_cast<double>(done)) + " of ") +
           HumanBytes(static_cast<double>(download.size));
  };
  StatusLine(stderr).Print(
      absl::StrCat("Downloading ", download.name, " (", bytes_of_all(file.size()), ")"));
  TaskProgress progress("Downloading");
  std::optional<int64_t> place;
  const HttpClient::BodySink write = [&](std::string_view bytes) -> absl::Status {
    if (!place) {
      KEEL_ASSIGN_OR_RETURN(place, OffsetOfBody(download, http, file));
    }
    const int64_t offset = *place;
    place = offset + std::ssize(bytes);
    if (*place > download.size) {
      KEEL_RETURN_IF_ERROR(file.Discard());
      return WrongSize(download, "too many");
    }
    progress.Show(static_cast<double>(*place) / static_cast<double>(download.size),
                  bytes_of_all(*place));
    return file.Write(offset, bytes);
  };
  KEEL_RETURN_IF_ERROR(http.Get(download.url, write, file.size()));

  const int status = http.status();
  if (status == 416) return StartOver(download, file);
  if (status != 200 && status != 206) {
    return RunError("the hub answered HTTP ", status, " for ", download.name);
  }
  if (place == download.size) return absl::OkStatus();
  // A complete body of the wrong size is not this file. It may be a proxy's own page.
  if (status == 200) return StartOver(download, file);
  return TransientError("the hub sent only part of ", download.name);
}

}  // namespace

absl::Status Complete(const Download& download, const fs::path& destination, HttpClient& http) {
  KEEL_ASSIGN_OR_RETURN(PartialFile file, PartialFile::Open(destination));
  if (file.size() > download.size) KEEL_RETURN_IF_ERROR(file.Discard());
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
