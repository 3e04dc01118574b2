// This file replaces http.cc and etag.cc in a build without libcurl.
#include <utility>

#include "framework/input/hub/etag.h"
#include "framework/input/hub/http.h"

namespace keel {
namespace {

absl::Status Refusal() {
  return InputError(
      "it is not on this machine, and this build cannot download because it lacks libcurl or "
      "OpenSSL; give a local path, copy in a Hugging Face cache that has it, or build Keel with "
      "both");
}

}  // namespace

bool CanDownload() { return false; }

absl::StatusOr<bool> MatchesEtag(const fs::path& /*path*/, std::string_view /*etag*/) {
  return Refusal();
}

HttpClient::HttpClient(HubSettings settings)
    : settings_(std::move(settings)), curl_(nullptr, nullptr) {}

absl::Status HttpClient::Head(const std::string& /*url*/, const Observer& /*observe*/) {
  return Refusal();
}

absl::Status HttpClient::Get(const std::string& /*url*/, const BodySink& /*sink*/,
                             int64_t /*first_byte*/) {
  return Refusal();
}

absl::Status HttpClient::Retry(const std::function<absl::Status()>& attempt,
                               const std::function<int64_t()>& /*progress*/) const {
  return attempt();
}

int HttpClient::status() const { return 0; }

std::optional<std::string> HttpClient::Header(const char* /*name*/) const { return std::nullopt; }

}  // namespace keel
