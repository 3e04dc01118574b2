#include "framework/hub/hub.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <map>
#include <string>
#include <vector>

#include "tests/framework/hub/hub_environment.h"
#include "tests/framework/hub/mock_server.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::Each;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Request = MockServer::Request;
using Response = MockServer::Response;

auto FailsToRun(const std::string& piece) {
  return testing::ResultOf([](const auto& result) { return result.status().ToString(); },
                           AllOf(testing::StartsWith("INTERNAL"), HasSubstr(piece)));
}

// A hub that holds the model "acme/boat". As on the real one, small files redirect within the hub
// and weights redirect to a store elsewhere. A file's ETag is "tag-" and its name.
class Hub : public HubEnvironment {
 protected:
  Hub() { Set("HF_ENDPOINT", hub_.url() + "/"); }

  static absl::StatusOr<fs::path> Fetch(HubFiles files = HubFiles::kWeights) {
    return FetchHubModel("acme/boat", files);
  }

  static std::string NameIn(const Request& request) { return fs::path(request.path).filename(); }

  Response Answer(const Request& request) const {
    const std::string name = NameIn(request);
    if (!files_.contains(name)) return {404, {{"X-Error-Code", "EntryNotFound"}}};
    const std::string etag = absl::StrCat("\"tag-", name, "\"");
    if (request.path == "/small/" + name) return {200, {{"ETag", "W/" + etag}}, files_.at(name)};
    if (request.path != "/acme/boat/resolve/main/" + name &&
        request.path != absl::StrCat("/acme/boat/resolve/", commit_, "/", name)) {
      return {401, {{"X-Error-Code", "RepoNotFound"}}};
    }
    if (!name.ends_with(".safetensors")) {
      return {307, {{"Location", "/small/" + name}, {"X-Repo-Commit", commit_}}, "Moved"};
    }
    return {302,
            {{"Location", absl::StrCat(store_.url(), "/", name)},
             {"X-Repo-Commit", commit_},
             {"X-Linked-Etag", etag},
             {"X-Linked-Size", absl::StrCat(files_.at(name).size())}}};
  }

  void Shard(const std::string& second) {
    files_.erase("model.safetensors");
    files_["model.safetensors.index.json"] = absl::StrCat(
        R"({"weight_map": {"a": "1.safetensors", "b": "1.safetensors", "c": ")", second, "\"}}");
    files_["1.safetensors"] = "first";
    files_["2.safetensors"] = "second";
  }

  const fs::path model_ = home_ / ".cache/huggingface/hub/models--acme--boat";
  std::string commit_ = std::string(40, 'a');
  std::map<std::string, std::string> files_ = {{"config.json", "{}"},
                                               {"tokenizer.json", "words"},
                                               {"model.safetensors", std::string(1 << 20, 'w')}};
  // Alters what either server is about to answer.
  std::function<void(const Request&, Response&)> fault_ = [](const Request&, Response&) {};

  MockServer store_{[this](const Request& request) {
    Response response = {.body = files_.at(NameIn(request))};
    fault_(request, response);
    return response;
  }};
  MockServer hub_{[this](const Request& request) {
    Response response = Answer(request);
    fault_(request, response);
    return response;
  }};
};

TEST_F(Hub, FillsTheCacheAsThePythonClientDoes) {
  const fs::path snapshot = Must(Fetch());
  EXPECT_EQ(snapshot, model_ / "snapshots" / commit_);
  for (const auto& [name, contents] : files_) {
    EXPECT_TRUE(Must(ReadFile(snapshot / name)) == contents) << name;
    EXPECT_EQ(fs::read_symlink(snapshot / name), "../../blobs/tag-" + name);
  }
  EXPECT_EQ(Must(ReadFile(model_ / "refs/main")), commit_);
  EXPECT_TRUE(Exists(model_ / ".no_exist" / commit_ / "chat_template.jinja"));
}

TEST_F(Hub, AsksNothingOnceTheSnapshotIsComplete) {
  const fs::path snapshot = Must(Fetch());
  hub_.TakeRequests();
  EXPECT_EQ(Must(Fetch()), snapshot);
  EXPECT_EQ(Must(Fetch(HubFiles::kTokenizer)), snapshot);
  EXPECT_THAT(hub_.TakeRequests(), IsEmpty());
}

TEST_F(Hub, MovesToTheNewestCommitWithoutDownloadingAFileTwice) {
  EXPECT_FALSE(Exists(Must(Fetch(HubFiles::kTokenizer)) / "model.safetensors"));
  hub_.TakeRequests();
  commit_ = std::string(40, 'b');
  EXPECT_EQ(Must(ReadFile(Must(Fetch()) / "tokenizer.json")), "words");
  EXPECT_EQ(Must(ReadFile(model_ / "refs/main")), commit_);
  EXPECT_EQ(std::ranges::count(hub_.TakeRequests(), "GET", &Request::method), 1);
}

TEST_F(Hub, ReplacesADeletedBlob) {
  Must(Fetch());
  fs::remove(model_ / "blobs/tag-tokenizer.json");
  EXPECT_EQ(Must(ReadFile(Must(Fetch()) / "tokenizer.json")), "words");
}

TEST_F(Hub, FetchesEveryShard) {
  Shard("2.safetensors");
  const fs::path snapshot = Must(Fetch());
  EXPECT_EQ(Must(ReadFile(snapshot / "1.safetensors")), "first");
  EXPECT_EQ(Must(ReadFile(snapshot / "2.safetensors")), "second");
}

TEST_F(Hub, RefusesAMissingShard) {
  Shard("3.safetensors");
  EXPECT_THAT(Fetch(), IsRefused("has no 3.safetensors"));
}

TEST_F(Hub, RefusesAShardOutsideTheSnapshot) {
  Shard("../2.safetensors");
  EXPECT_THAT(Fetch(), IsRefused("\"../2.safetensors\" is not the plain name"));
}

TEST_F(Hub, RefusesHeadersThatLeadOutOfTheCache) {
  fault_ = [](const Request&, Response& response) { response.headers["ETag"] = "../tag"; };
  EXPECT_THAT(Fetch(), FailsToRun("no valid ETag"));
  fault_ = [](const Request&, Response& response) { response.headers["X-Repo-Commit"] = ".."; };
  EXPECT_THAT(Fetch(), FailsToRun("no valid commit"));
  EXPECT_FALSE(Exists(model_));
}

TEST_F(Hub, ShowsTheTokenOnlyToTheHub) {
  Set("HF_TOKEN", "secret");
  Must(Fetch());
  const auto all_carry = [](const std::string& authorization) {
    return AllOf(Not(IsEmpty()), Each(Field(&Request::authorization, authorization)));
  };
  EXPECT_THAT(hub_.TakeRequests(), all_carry("Bearer secret"));
  EXPECT_THAT(store_.TakeRequests(), all_carry(""));
}

TEST_F(Hub, DownloadsOnceForConcurrentCallers) {
  fault_ = [](const Request& request, Response&) {
    if (request.path == "/model.safetensors")
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
  };
  std::vector<std::future<fs::path>> callers(4);
  for (auto& caller : callers)
    caller = std::async(std::launch::async, [] { return Must(Fetch()); });
  for (auto& caller : callers)
    EXPECT_EQ(fs::file_size(caller.get() / "model.safetensors"), 1 << 20);
  EXPECT_EQ(store_.TakeRequests().size(), 1);
}

TEST_F(Hub, UsesWhatIsCachedWhenOffline) {
  Set("HF_HUB_OFFLINE", "1");
  EXPECT_THAT(Fetch(), IsRefused("acme/boat", "no such folder", "HF_HUB_OFFLINE"));
  home_.Write(model_ / "refs/main", commit_);
  const fs::path config = home_.Write(model_ / "snapshots" / commit_ / "config.json", "{}");
  EXPECT_EQ(Must(Fetch(HubFiles::kTokenizer)), config.parent_path());
  EXPECT_THAT(Fetch(), IsRefused("no safetensors weights", "HF_HUB_OFFLINE"));
  EXPECT_THAT(hub_.TakeRequests(), IsEmpty());

  Set("HF_HUB_OFFLINE", std::nullopt);
  fault_ = [](const Request&, Response& response) { response = {503}; };
  EXPECT_THAT(Fetch(HubFiles::kTokenizer), FailsToRun("set HF_HUB_OFFLINE=1"));
}

TEST_F(Hub, RefusesAnInvalidIdWithoutAsking) {
  for (const char* id : {"", "/boat", "a/b/c", "../boat", "a--b", "a/b.", "a b", "a/b?c"}) {
    EXPECT_THAT(FetchHubModel(id, HubFiles::kWeights), IsRefused("no such folder", "not a hub id"));
  }
  EXPECT_THAT(hub_.TakeRequests(), IsEmpty());
}

TEST_F(Hub, SaysWhyAModelCannotBeHad) {
  EXPECT_THAT(FetchHubModel("runs/sft", HubFiles::kWeights),
              IsRefused("runs/sft: no such folder", "HTTP 401", "HF_TOKEN"));
  files_.erase("model.safetensors");
  EXPECT_THAT(Fetch(), IsRefused("has no safetensors weights"));
  files_.erase("config.json");
  EXPECT_THAT(Fetch(), IsRefused("no such folder", "config.json"));
  fault_ = [](const Request&, Response& response) {
    response = {403, {{"X-Error-Code", "GatedRepo"}}};
  };
  EXPECT_THAT(Fetch(), IsRefused("the model is gated", "HF_TOKEN"));
}

TEST_F(Hub, KeepsNothingOfAFailedDownload) {
  const std::vector<std::pair<Response, std::string>> failures = {
      {{403}, "HTTP 403"},
      {{200, {}, "short"}, "sent 5 bytes"},
      {{200, {}, files_.at("model.safetensors") + "!"}, "sent 1048577 bytes"},
      {{200, {{"Content-Length", "1048576"}}, "cut off"}, "the connection to " + store_.url()},
      {{302, {{"Location", "/model.safetensors"}}}, "too many times"}};
  for (const auto& failure : failures) {
    fault_ = [&](const Request& request, Response& response) {
      if (request.path == "/model.safetensors") response = failure.first;
    };
    EXPECT_THAT(Fetch(), FailsToRun(failure.second));
    EXPECT_FALSE(Exists(model_ / "blobs/tag-model.safetensors"));
    EXPECT_FALSE(Exists(model_ / "blobs/tag-model.safetensors.incomplete"));
  }
  fault_ = [](const Request&, Response&) {};
  EXPECT_EQ(fs::file_size(Must(Fetch()) / "model.safetensors"), 1 << 20);
}

TEST_F(Hub, GivesUpOnASilentServer) {
  Set("HF_HUB_DOWNLOAD_TIMEOUT", "1");
  std::promise<void> given_up;
  MockServer silent([released = given_up.get_future().share()](const Request&) {
    released.wait();
    return Response();
  });
  Set("HF_ENDPOINT", silent.url());
  EXPECT_THAT(Fetch(), FailsToRun("the connection to " + silent.url()));
  given_up.set_value();
}

}  // namespace
}  // namespace keel
