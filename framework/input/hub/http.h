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

// A failure that may pass. HttpClient::Retry turns the last one into a RunError.
template <typename... Pieces>
absl::Status TransientError(const Pieces&... pieces) {
  return absl::UnavailableError(absl::StrCat(pieces...));
}

// False in a build without libcurl, where every request is an input error that says so.
bool CanDownload();

// Keeps its connections open between requests. For one thread at a time.
class HttpClient {
 public:
  // Takes the body of a 200 or 206 response, a piece at a time. Its error ends the request.
  using BodySink = std::function<absl::Status(std::string_view)>;
  // Sees each response, and says whether a redirect is still worth following.
  using Observer = std::function<bool()>;

  explicit HttpClient(HubSettings settings);

  // These follow redirects. The token goes only to the scheme, host and port of the endpoint.
  // A broken or stalled connection, 408, 429 and 5xx are transient errors; any other status
  // succeeds.
  absl::Status Head(const std::string& url, const Observer& observe);
  absl::Status Get(const std::string& url, const BodySink& sink, int64_t first_byte = 0);

  // Calls `attempt` until it gives no transient error, with waits between, or gives up. An attempt
  // that takes `progress` to a new height is followed at once, and clears the count of failures.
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
