#include "framework/input/hub/http.h"

#include <array>
#include <cstdio>
#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>
#include <curl/curl.h>

#include "framework/core/base/text.h"
#include "framework/input/hub/backoff.h"

namespace keel {
namespace {

constexpr int kMostRedirects = 10;

// Returns "scheme://host:port", or "" if `url` is malformed.
std::string OriginOf(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, void (*)(void*)> owner(text, curl_free);
    return std::string(text == nullptr ? "" : text);
  };
  return absl::StrCat(part(CURLUPART_SCHEME), "://", part(CURLUPART_HOST), ":",
                      part(CURLUPART_PORT));
}

CURL* NewHandle() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL* curl = started == CURLE_OK ? curl_easy_init() : nullptr;
  KEEL_CHECK(curl != nullptr);
  return curl;
}

// Returns whether the fault is in this machine's settings or in the URL, so that a retry cannot
// help.
bool IsPermanent(CURLcode code) {
  return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
         code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_URL_MALFORMAT;
}

struct Transfer {
  const HttpClient* client;
  const HttpClient::BodySink* sink;
  absl::Status sink_status;
};

size_t Receive(char* data, size_t /*always 1*/, size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  const int status = transfer.client->status();
  if (transfer.sink != nullptr && (status == 200 || status == 206)) {
    transfer.sink_status = (*transfer.sink)({data, size});
  }
  return transfer.sink_status.ok() ? size : CURL_WRITEFUNC_ERROR;
}

}  // namespace

bool CanDownload() { return true; }

HttpClient::HttpClient(HubSettings settings)
    : settings_(std::move(settings)), curl_(NewHandle(), curl_easy_cleanup) {
  CURL* curl = curl_.get();
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "keel");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 1L << 19);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Receive);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, long{settings_.timeout_seconds});
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, long{settings_.timeout_seconds});
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  if (!settings_.ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, settings_.ca_file.c_str());
}

absl::Status HttpClient::Head(const std::string& url, const Observer& observe) {
  curl_easy_setopt(curl_.get(), CURLOPT_RANGE, nullptr);
  return Follow(url, nullptr, observe);
}

absl::Status HttpClient::Get(const std::string& url, const BodySink& sink, int64_t first_byte) {
  const std::string range = absl::StrCat(first_byte, "-");
  curl_easy_setopt(curl_.get(), CURLOPT_RANGE, first_byte == 0 ? nullptr : range.c_str());
  return Follow(url, &sink, [] { return true; });
}

absl::Status HttpClient::Retry(const std::function<absl::Status()>& attempt,
                               const std::function<int64_t()>& progress) const {
  Backoff backoff(settings_.first_retry_wait, settings_.most_retries);
  int64_t most_progress = progress();
  while (true) {
    absl::Status result = attempt();
    if (!absl::IsUnavailable(result)) return result;
    if (progress() > most_progress) {
      most_progress = progress();
      backoff.Reset();
      continue;
    }
    const std::optional<absl::Duration> wait = backoff.Next(WaitAskedFor());
    if (!wait) {
      return RunError(result.message(), " (tried ", settings_.most_retries + 1, " times)");
    }
    absl::FPrintF(stderr, "Trying again in %g s: %s\n", absl::ToDoubleSeconds(*wait),
                  result.message());
    absl::SleepFor(*wait);
  }
}

absl::Status HttpClient::Follow(std::string url, const BodySink* sink, const Observer& observe) {
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    KEEL_RETURN_IF_ERROR(Request(url, sink));
    if (status() == 408 || status() == 429 || status() >= 500) {
      return TransientError(Printable(OriginOf(url)), " answered HTTP ", status());
    }
    std::optional<std::string> next = RedirectUrl();
    if (!observe() || !next) return absl::OkStatus();
    url = *std::move(next);
  }
  return RunError("the hub redirects too many times");
}

absl::Status HttpClient::Request(const std::string& url, const BodySink* sink) {
  const std::string origin = OriginOf(url);
  // Compression would hide a file's size.
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, "Accept-Encoding: identity"), curl_slist_free_all);
  if (!settings_.token.empty() && origin == OriginOf(settings_.endpoint)) {
    curl_slist_append(headers.get(), ("Authorization: Bearer " + settings_.token).c_str());
  }
  Transfer transfer = {.client = this, .sink = sink};
  std::array<char, CURL_ERROR_SIZE> reason{};

  CURL* curl = curl_.get();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, sink == nullptr ? CURLOPT_NOBODY : CURLOPT_HTTPGET, 1L);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
  const CURLcode code = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);

  KEEL_RETURN_IF_ERROR(transfer.sink_status);
  if (code == CURLE_OK) return absl::OkStatus();
  const std::string failure = absl::StrCat(
      "the connection to ", Printable(origin),
      " failed: ", Printable(reason[0] == '\0' ? curl_easy_strerror(code) : reason.data()));
  return IsPermanent(code) ? RunError(failure) : TransientError(failure);
}

int HttpClient::status() const {
  long status = 0;
  curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

std::optional<std::string> HttpClient::Header(const char* name) const {
  curl_header* header = nullptr;
  if (curl_easy_header(curl_.get(), name, 0, CURLH_HEADER, -1, &header) != CURLHE_OK) {
    return std::nullopt;
  }
  return header->value;
}

std::optional<std::string> HttpClient::RedirectUrl() const {
  char* url = nullptr;
  curl_easy_getinfo(curl_.get(), CURLINFO_REDIRECT_URL, &url);
  return url == nullptr ? std::nullopt : std::optional<std::string>(url);
}

std::optional<absl::Duration> HttpClient::WaitAskedFor() const {
  curl_off_t seconds = 0;
  if (Header("Retry-After")) {
    curl_easy_getinfo(curl_.get(), CURLINFO_RETRY_AFTER, &seconds);
    return absl::Seconds(seconds);
  }
  if (status() != 429) return std::nullopt;
  // The header looks like `"api";r=0;t=55`, where t is the seconds until the limit is lifted.
  const std::string limit = Header("RateLimit").value_or("");
  for (std::string_view field : absl::StrSplit(limit, absl::ByAnyChar("; "))) {
    if (absl::ConsumePrefix(&field, "t=") && absl::SimpleAtoi(field, &seconds)) {
      return absl::Seconds(seconds);
    }
  }
  return std::nullopt;
}

}  // namespace keel
