#include "framework/hub/http.h"

#include <array>
#include <utility>

#include <curl/curl.h>

#include "framework/base/text.h"

namespace keel {
namespace {

// "scheme://host:port", or "" if `url` is malformed.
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

struct Transfer {
  const HttpClient* client;
  const HttpClient::BodySink* sink;
  absl::Status sink_status;
};

size_t Receive(char* data, size_t /*always 1*/, size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  if (transfer.sink != nullptr && transfer.client->status() == 200) {
    transfer.sink_status = (*transfer.sink)({data, size});
  }
  return transfer.sink_status.ok() ? size : CURL_WRITEFUNC_ERROR;
}

}  // namespace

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
  return RunError("the connection to ", Printable(origin), " failed: ",
                  Printable(reason[0] == '\0' ? curl_easy_strerror(code) : reason.data()));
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

}  // namespace keel
