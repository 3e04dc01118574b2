// HTTP requests to the hub, and to wherever it redirects them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "framework/base/status.h"
#include "framework/hub/settings.h"

namespace keel {

// Keeps its connections open between requests. For one thread at a time.
class HttpClient {
 public:
  // Takes the body of a 200 response, a piece at a time. Its error ends the request.
  using BodySink = std::function<absl::Status(std::string_view)>;

  explicit HttpClient(HubSettings settings);

  // These make one request, follow no redirect, and succeed on any status. The token goes only to
  // the scheme, host and port of the endpoint.
  absl::Status Head(const std::string& url) { return Request(url, nullptr); }
  absl::Status Get(const std::string& url, const BodySink& sink) { return Request(url, &sink); }

  // These describe the last response.
  int status() const;
  std::optional<std::string> Header(const char* name) const;
  std::optional<std::string> RedirectUrl() const;

 private:
  absl::Status Request(const std::string& url, const BodySink* sink);

  HubSettings settings_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace keel
