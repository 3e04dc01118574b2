// HTTP requests to the hub, and to wherever it redirects them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <absl/time/time.h>

#include "framework/core/base/status.h"
#include "framework/input/hub/settings.h"

namespace keel {

// Returns an error that is worth retrying. HttpClient::Retry turns it into a RunError on giving up.
template <typename... Pieces>
absl::Status TransientError(const Pieces&... pieces) {
  return absl::UnavailableError(absl::StrCat(pieces...));
}

// Returns false in a build without libcurl, where every request fails with an input error that says
// so.
bool CanDownload();

// The client keeps its connections open between requests. It is not thread-safe.
class HttpClient {
 public:
  // A BodySink receives the body of a 200 or 206 response in chunks. An error from it aborts the
  // request.
  using BodySink = std::function<absl::Status(std::string_view)>;
  // An Observer is called after each response, and returns whether to follow a redirect.
  using Observer = std::function<bool()>;

  explicit HttpClient(HubSettings settings);

  // Both methods follow redirects. The access token is sent only to the scheme, host and port of
  // the endpoint. A broken or stalled connection and HTTP 408, 429 and 5xx are transient errors.
  // Any other HTTP status returns OK, so the caller must check status().
  absl::Status Head(const std::string& url, const Observer& observe);
  absl::Status Get(const std::string& url, const BodySink& sink, int64_t first_byte = 0);

  // Calls `attempt`, with backoff, until it returns anything but a transient error or the retries
  // run out. If a failed attempt raises `progress` above its previous maximum, the next attempt
  // starts at once and the count of failures is reset.
  absl::Status Retry(
      const std::function<absl::Status()>& attempt,
      const std::function<int64_t()>& progress = [] { return 0; }) const;

  // These describe the last response.
  int status() const;
  std::optional<std::string> Header(const char* name) const;

 private:
  absl::Status Follow(std::string url, const BodySink* sink, const Observer& observe);
  absl::Status Request(const std::string& url, const BodySink* sink);
  std::optional<std::string> RedirectUrl() const;
  std::optional<absl::Duration> WaitAskedFor() const;

  HubSettings settings_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace keel
