#include "framework/input/hub/remote_repository.h"

#include <set>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/core/base/text.h"
#include "framework/input/hub/download.h"
#include "framework/input/hub/names.h"

namespace keel {
namespace {

constexpr size_t kLongestAnswer = size_t{64} << 20;  // A page of the tree API is under 1 MiB.

// Collects a file's metadata from the responses to a HEAD request and its redirects. The first
// value seen for each field wins.
struct FileHeaders {
  void ReadFrom(const HttpClient& http) {
    const auto fill = [&](std::optional<std::string>& value, const char* name) {
      if (!value) value = http.Header(name);
    };
    fill(commit, "X-Repo-Commit");
    fill(etag, "X-Linked-Etag");
    fill(size, "X-Linked-Size");
    if (http.status() / 100 == 3 && commit && etag) described_by_redirect = true;
    // A redirect's ETag and Content-Length describe the redirect, not the file.
    if (http.status() != 200) return;
    fill(etag, "ETag");
    fill(size, "Content-Length");
  }

  bool complete() const { return commit && etag && size; }

  absl::StatusOr<RemoteFile> Describe(std::string_view name) const {
    const std::string quoted_etag = etag.value_or("");
    const std::string_view bare_etag =
        absl::StripSuffix(absl::StripPrefix(absl::StripPrefix(quoted_etag, "W/"), "\""), "\"");
    RemoteFile file = {
        .name = std::string(name), .commit = commit.value_or(""), .etag = std::string(bare_etag)};
    const auto lacks = [&](std::string_view what) {
      return RunError("the hub gave no valid ", what, " for ", Printable(name),
                      "; check HF_ENDPOINT and any proxy");
    };
    if (!IsCommit(file.commit)) return lacks("commit");
    if (!IsPlainName(file.etag)) return lacks("ETag");
    int64_t bytes = 0;
    if (!absl::SimpleAtoi(size.value_or("0"), &bytes) || bytes < 0) return lacks("size");
    // A server that does not know the size may answer a HEAD request with a length of 0.
    if (bytes > 0) file.size = bytes;
    return file;
  }

  std::optional<std::string> commit;
  std::optional<std::string> etag;
  std::optional<std::string> size;
  // If this is set, further requests only ask for the size, and their refusal does not matter.
  bool described_by_redirect = false;
};

// Returns the URL in `<URL>; rel="next"`, which may be one of several links.
std::optional<std::string> NextPage(std::string_view links) {
  for (size_t open = links.find('<'); open != std::string_view::npos;) {
    const size_t close = links.find('>', open);
    if (close == std::string_view::npos) break;
    const size_t next = links.find('<', close);
    const std::string parameters =
        absl::StrReplaceAll(links.substr(close, next - close), {{"\"", ""}, {" ", ""}});
    if (absl::StrContains(parameters, ";rel=next")) {
      return std::string(links.substr(open + 1, close - open - 1));
    }
    open = next;
  }
  return std::nullopt;
}

// Returns what the user can do about a repository that the hub will not let them read.
std::string_view AccessRemedy(const HubSettings& settings) {
  if (settings.anonymous) return "unset HF_HUB_DISABLE_IMPLICIT_TOKEN so that a token is sent";
  if (settings.token.empty()) return "set HF_TOKEN to a token that may read it";
  return "check that your token (HF_TOKEN, HUGGING_FACE_HUB_TOKEN or the saved login) is valid and "
         "may read it";
}

}  // namespace

RemoteRepository::RemoteRepository(const HubSettings& settings, Repository repository)
    : repository_(std::move(repository)),
      endpoint_(settings.endpoint),
      access_remedy_(AccessRemedy(settings)),
      http_(settings) {}

absl::StatusOr<std::string> RemoteRepository::Commit() {
  if (IsCommit(repository_.revision)) return repository_.revision;
  const std::string url = ApiUrl("revision/" + UrlEncoded(repository_.revision) + "?expand=sha");
  KEEL_ASSIGN_OR_RETURN(const std::string text, GetText(url, "its commit"));
  const Json sha = ParseJsonObject(text).value_or(Json::object()).value("sha", Json());
  if (sha.is_string() && IsCommit(sha.get<std::string>())) return sha.get<std::string>();
  return RunError("the hub gave no valid commit; check HF_ENDPOINT and any proxy");
}

absl::StatusOr<FileTree> RemoteRepository::Tree(std::string_view commit) {
  FileTree tree;
  std::set<std::string> visited;
  std::optional<std::string> url =
      ApiUrl(absl::StrCat("tree/", commit, "?recursive=true&expand=false"));
  while (url) {
    if (!visited.insert(*url).second) return RunError("the hub's list of files runs in a circle");
    KEEL_ASSIGN_OR_RETURN(const std::string page, GetText(*url, "its list of files"));
    KEEL_RETURN_IF_ERROR(tree.AddPage(page));
    url = NextPage(http_.Header("Link").value_or(""));
  }
  return tree;
}

absl::StatusOr<FileLookup> RemoteRepository::Find(std::string_view revision,
                                                  std::string_view name) {
  FileHeaders headers;
  const HttpClient::Observer read_headers = [&] {
    headers.ReadFrom(http_);
    // Stop once the metadata is complete. The redirect leads to the storage for large files, whose
    // signed links may not allow HEAD.
    return !headers.complete();
  };
  KEEL_RETURN_IF_ERROR(http_.Retry([&] {
    headers = {};
    return http_.Head(FileUrl(revision, name), read_headers);
  }));
  if (http_.status() >= 400 && !headers.described_by_redirect) {
    const std::optional<std::string> cause = http_.Header("X-Error-Code");
    if (http_.status() == 404 && (!cause || cause == "EntryNotFound")) {
      return FileLookup{.surely_absent = cause.has_value()};
    }
    return Failure(Printable(name), revision);
  }
  KEEL_ASSIGN_OR_RETURN(RemoteFile file, headers.Describe(name));
  if (IsCommit(revision) && file.commit != revision) {
    return RunError("the hub offered ", Printable(name), " of another commit");
  }
  return FileLookup{.file = std::move(file)};
}

absl::Status RemoteRepository::Download(const RemoteFile& file, const fs::path& destination) {
  return Complete({.url = FileUrl(file.commit, file.name),
                   .name = absl::StrCat(repository_.id, "/", Printable(file.name)),
                   .size = file.size,
                   .etag = file.etag},
                  destination, http_);
}

std::string RemoteRepository::FileUrl(std::string_view revision, std::string_view name) const {
  return absl::StrCat(endpoint_, is_model() ? "/" : "/datasets/", repository_.id, "/resolve/",
                      UrlEncoded(revision), "/",
                      absl::StrReplaceAll(UrlEncoded(name), {{"%2F", "/"}}));
}

std::string RemoteRepository::ApiUrl(std::string_view route) const {
  return absl::StrCat(endpoint_, is_model() ? "/api/models/" : "/api/datasets/", repository_.id,
                      "/", route);
}

absl::StatusOr<std::string> RemoteRepository::GetText(const std::string& url,
                                                      std::string_view what) {
  std::string text;
  const HttpClient::BodySink append = [&](std::string_view bytes) {
    text += bytes;
    return text.size() <= kLongestAnswer ? absl::OkStatus()
                                         : RunError("the hub's answer for ", what, " is too long");
  };
  KEEL_RETURN_IF_ERROR(http_.Retry([&] {
    text.clear();
    return http_.Get(url, append);
  }));
  if (http_.status() != 200) return Failure(what, repository_.revision);
  return text;
}

absl::Status RemoteRepository::Failure(std::string_view what, std::string_view revision) const {
  const int status = http_.status();
  const std::string answer = absl::StrCat("HTTP ", status, " for ", what);
  if (status != 401 && status != 403 && status != 404) return RunError("the hub answered ", answer);

  const std::string_view noun = is_model() ? "model" : "data set";
  const std::optional<std::string> cause = http_.Header("X-Error-Code");
  if (cause == "RevisionNotFound") {
    return InputError("the ", noun, " on the hub has no revision ", Quoted(revision));
  }
  if (cause == "GatedRepo") {
    return InputError("the ", noun, " is gated: accept its terms on the hub, and ", access_remedy_);
  }
  return InputError(is_model() ? "no such folder, and " : "", "no such ", noun, " on the hub (",
                    answer, "); if it is private or gated, ", access_remedy_);
}

}  // namespace keel
