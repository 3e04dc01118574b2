#include "framework/input/hub/settings.h"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include "framework/core/base/text.h"

namespace keel {
namespace {

using Names = std::initializer_list<const char*>;

std::optional<std::string> FirstSet(Names names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return std::nullopt;
}

fs::path Home() { return FirstSet({"HOME"}).value_or("."); }

fs::path PathFrom(Names names, const fs::path& fallback) {
  const std::optional<std::string> value = FirstSet(names);
  if (!value) return fallback;
  return value->starts_with("~/") ? Home() / value->substr(2) : fs::path(*value);
}

bool IsOn(Names names) {
  const std::string value = absl::AsciiStrToLower(FirstSet(names).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

absl::StatusOr<std::string> ReadToken(const fs::path& saved_login) {
  const char* name = FirstSet({"HF_TOKEN"}) ? "HF_TOKEN" : "HUGGING_FACE_HUB_TOKEN";
  const std::optional<std::string> variable = FirstSet({name});
  // On a shared HF_HOME the login may be someone else's, and unreadable.
  std::string token = variable ? *variable : ReadTextFile(saved_login).value_or("");
  absl::StripAsciiWhitespace(&token);
  if (std::ranges::all_of(token, absl::ascii_isgraph)) return token;
  return InputError(variable ? name : saved_login.string(), " must hold one token, and no more");
}

absl::StatusOr<int> ReadTimeout() {
  constexpr int kDay = 24 * 60 * 60;  // libcurl refuses very long timeouts.
  const std::string text = FirstSet({"HF_HUB_DOWNLOAD_TIMEOUT"}).value_or("10");
  if (int seconds = 0; absl::SimpleAtoi(text, &seconds) && seconds > 0)
    return std::min(seconds, kDay);
  return InputError("HF_HUB_DOWNLOAD_TIMEOUT = ", Quoted(text),
                    " must be a whole number of seconds above 0");
}

}  // namespace

absl::StatusOr<HubSettings> HubSettings::FromEnvironment() {
  const fs::path caches = PathFrom({"XDG_CACHE_HOME"}, Home() / ".cache");
  const fs::path hub_home = PathFrom({"HF_HOME"}, caches / "huggingface");
  const std::string endpoint = FirstSet({"HF_ENDPOINT"}).value_or("https://huggingface.co");
  HubSettings settings = {
      .cache = PathFrom({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, hub_home / "hub"),
      .offline = IsOn({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}),
      .endpoint = std::string(absl::StripSuffix(endpoint, "/")),
      .anonymous = IsOn({"HF_HUB_DISABLE_IMPLICIT_TOKEN"}),
      .ca_file = FirstSet({"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}).value_or("")};
  if (!endpoint.starts_with("https://") && !endpoint.starts_with("http://")) {
    return InputError("HF_ENDPOINT = ", Quoted(endpoint), " must start with https:// or http://");
  }
  if (!settings.anonymous) {
    const fs::path saved_login = PathFrom({"HF_TOKEN_PATH"}, hub_home / "token");
    KEEL_ASSIGN_OR_RETURN(settings.token, ReadToken(saved_login));
  }
  KEEL_ASSIGN_OR_RETURN(settings.timeout_seconds, ReadTimeout());
  return settings;
}

}  // namespace keel
