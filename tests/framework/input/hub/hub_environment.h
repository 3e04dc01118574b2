// Keeps a test away from the user's own cache, login and proxy.
#pragma once

#include <list>
#include <optional>
#include <string>

#include "tests/support/host/testing.h"

namespace keel {

// Matches a failure that is not the user's (exit status 1), whose message contains `piece`.
inline auto FailsToRun(const std::string& piece) {
  return testing::ResultOf(
      [](const auto& result) { return StatusOf(result).ToString(); },
      testing::AllOf(testing::StartsWith("INTERNAL"), testing::HasSubstr(piece)));
}

class HubEnvironment : public testing::Test {
 protected:
  HubEnvironment() {
    for (const char* name :
         {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME", "XDG_CACHE_HOME", "HF_ENDPOINT",
          "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN",
          "HF_HUB_DISABLE_IMPLICIT_TOKEN", "HF_TOKEN_PATH", "HF_HUB_DOWNLOAD_TIMEOUT",
          "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
      Set(name, std::nullopt);
    }
    Set("HOME", home_.path().string());
    Set("no_proxy", "127.0.0.1");
  }
  ~HubEnvironment() override {
    while (!variables_.empty()) variables_.pop_back();
  }

  void Set(const char* name, const std::optional<std::string>& value) {
    variables_.emplace_back(name, value);
  }

  const TestFolder home_;

 private:
  std::list<ScopedVariable> variables_;
};

}  // namespace keel
