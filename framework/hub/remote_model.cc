#include "framework/hub/remote_model.h"

#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include "framework/hub/names.h"
#include "framework/hub/progress.h"

namespace keel {
namespace {

constexpr int kMostRedirects = 10;

// What the responses to a HEAD request and its redirects say of a file. The earliest word stands.
struct FileHeaders {
  void ReadFrom(const HttpClient& http) {
    const auto fill = [&](std::optional<std::string>& value, const char* name) {
      if (!value) value = http.Header(name);
    };
    fill(commit, "X-Repo-Commit");
    fill(etag, "X-Linked-Etag");
    fill(size, "X-Linked-Size");
    if (http.status() != 200) return;  // The plain headers of a redirect describe the redirect.
    fill(etag, "ETag");
    fill(size, "Content-Length");
  }

  absl::StatusOr<RemoteFile> Describe(std::string_view name) const {
    const std::string quoted_etag = etag.value_or("");
    const std::string_view bare_etag =
        absl::StripSuffix(absl::StripPrefix(absl::StripPrefix(quoted_etag, "W/"), "\""), "\"");
    RemoteFile file = {
        .name = std::string(name), .commit = commit.value_or(""), .etag = std::string(bare_etag)};
    const auto lacks = [&](std::string_view what) {
      return RunError("the hub gave no valid ", what, " for ", name,
                      "; check HF_ENDPOINT and any proxy");
    };
    if (!IsCommit(file.commit)) return lacks("commit");
    if (!IsPlainName(file.etag)) return lacks("ETag");
    if (!absl::SimpleAtoi(size.value_or(""), &file.size) || file.size < 0) return lacks("size");
    return file;
  }

  std::optional<std::string> commit;
  std::optional<std::string> etag;
  std::optional<std::string> size;
};

}  // namespace

RemoteModel::RemoteModel(const HubSettings& settings, std::string_view id)
    : id_(id), endpoint_(settings.endpoint), logged_in_(!settings.token.empty()), http_(settings) {}

std::string RemoteModel::UrlOf(std::string_view revision, std::string_view name) const {
  return absl::StrCat(endpoint_, "/", id_, "/resolve/", revision, "/", name);
}

absl::StatusOr<std::optional<RemoteFile>> RemoteModel::Find(std::string_view revision,
                                                            std::string_view name) {
  FileHeaders headers;
  std::optional<std::string> url = UrlOf(revision, name);
  for (int redirects = 0; url; ++redirects) {
    if (redirects > kMostRedirects) return Failure(name);
    KEEL_RETURN_IF_ERROR(http_.Head(*url));
    const int status = http_.status();
    const std::string cause = http_.Header("X-Error-Code").value_or("EntryNotFound");
    if (status == 404 && cause == "EntryNotFound") return std::nullopt;
    if (status == 401 || status == 403 || status == 404) return Refusal(name);
    url = http_.RedirectUrl();
    if (status != 200 && !url) return Failure(name);
    headers.ReadFrom(http_);
    // The store of large files need not be asked, and its signed links may not allow HEAD.
    if (headers.commit && headers.etag && headers.size) break;
  }
  return headers.Describe(name);
}

absl::Status RemoteModel::Download(const RemoteFile& file, const fs::path& destination) {
  KEEL_ASSIGN_OR_RETURN(OutputFile output, OutputFile::Create(destination));
  DownloadProgress progress(absl::StrCat(id_, "/", file.name), file.size);
  int64_t received = 0;
  const auto wrong_size = [&] {
    return RunError("the hub sent ", received, " bytes of ", file.name, ", not ", file.size);
  };
  const HttpClient::BodySink append = [&](std::string_view bytes) {
    received += std::ssize(bytes);
    if (received > file.size) return wrong_size();
    progress.Show(received);
    return output.Append(bytes);
  };

  std::optional<std::string> url = UrlOf(file.commit, file.name);
  for (int redirects = 0; url && redirects <= kMostRedirects; ++redirects) {
    KEEL_RETURN_IF_ERROR(http_.Get(*url, append));
    url = http_.RedirectUrl();
  }
  if (http_.status() != 200) return Failure(file.name);
  return received == file.size ? output.Sync() : wrong_size();
}

absl::Status RemoteModel::Failure(std::string_view name) const {
  if (http_.RedirectUrl()) return RunError("the hub redirects ", name, " too many times");
  return RunError("the hub answered HTTP ", http_.status(), " for ", name);
}

absl::Status RemoteModel::Refusal(std::string_view name) const {
  const std::string_view remedy =
      logged_in_ ? "check that your token (HF_TOKEN or the saved login) is valid and may read it"
                 : "set HF_TOKEN to a token that may read it";
  if (http_.Header("X-Error-Code") == "GatedRepo") {
    return InputError("the model is gated: accept its terms on the hub, and ", remedy);
  }
  return InputError("no such folder, and no such model on the hub (HTTP ", http_.status(), " for ",
                    name, "); if it is private or gated, ", remedy);
}

}  // namespace keel
