#include "framework/input/hub/hub.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <map>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "tests/framework/input/hub/hub_environment.h"
#include "tests/framework/input/hub/mock_server.h"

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

// A hub that holds the model "acme/boat". As on the real one, small files redirect within the hub
// and weights redirect to a store elsewhere. A file's ETag is "tag-" and its name.
class Hub : public HubEnvironment {
 protected:
  Hub() { Set("HF_ENDPOINT", hub_.url() + "/"); }

  static absl::StatusOr<fs::path> Fetch(HubFiles files = HubFiles::kWeights) {
    return FetchHubModel("acme/boat", files);
  }

  // Fetches the model, which must give the snapshot of `commit_`, and returns what was printed.
  std::string PrintedByFetch() const {
    testing::internal::CaptureStderr();
    const absl::StatusOr<fs::path> snapshot = Fetch();
    std::string printed = testing::internal::GetCapturedStderr();
    EXPECT_EQ(Must(snapshot), model_ / "snapshots" / commit_);
    return printed;
  }

  // Fills the cache as huggingface_hub's snapshot_download does, which writes nothing to .no_exist.
  // Its older versions write no list of files either.
  fs::path CacheAsPython(bool with_list) const {
    fs::path snapshot = model_ / "snapshots" / commit_;
    Json list = {{"format_version", 1}};
    for (const auto& [name, contents] : files_) {
      home_.Write(snapshot / name, contents);
      list["files"][name] = {{"size", contents.size()}, {"blob_id", "1"}};
    }
    if (with_list) home_.Write(model_ / "trees" / (commit_ + ".json"), list.dump());
    home_.Write(model_ / "refs/main", commit_);
    return snapshot;
  }

  void AnswerAllWith(const Response& answer) {
    fault_ = [answer](const Request&, Response& response) { response = answer; };
  }

  static std::string NameIn(const Request& request) { return fs::path(request.path).filename(); }

  Response Answer(const Request& request) const {
    const std::string name = NameIn(request);
    if (!files_.contains(name)) return {404, {{"X-Error-Code", "EntryNotFound"}}};
    const std::string etag = absl::StrCat("\"tag-", name, "\"");
    if (request.path == "/small/" + name) return {200, {{"ETag", "W/" + etag}}, files_.at(name)};
    if (!request.path.starts_with("/acme/boat/")) return {401, {{"X-Error-Code", "RepoNotFound"}}};
    if (request.path != absl::StrCat("/acme/boat/resolve/", revision_, "/", name) &&
        request.path != absl::StrCat("/acme/boat/resolve/", commit_, "/", name)) {
      return {404, {{"X-Error-Code", "RevisionNotFound"}}};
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
  std::string revision_ = "main";  // As a URL spells it.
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

TEST_F(Hub, FetchesTheConfigOfAnAdapterBesideTheWeights) {
  files_["adapter_config.json"] = "{}";
  EXPECT_TRUE(Exists(Must(Fetch()) / "adapter_config.json"));
}

TEST_F(Hub, FetchesAnAdapterThatHasNoModel) {
  files_ = {{"adapter_config.json", "{}"}, {"adapter_model.safetensors", "factors"}};
  EXPECT_EQ(Must(ReadFile(Must(Fetch()) / "adapter_model.safetensors")), "factors");
}

TEST_F(Hub, AsksNothingOnceTheSnapshotIsComplete) {
  const fs::path snapshot = Must(Fetch());
  hub_.TakeRequests();
  EXPECT_EQ(Must(Fetch()), snapshot);
  EXPECT_EQ(Must(Fetch(HubFiles::kTokenizer)), snapshot);
  EXPECT_THAT(hub_.TakeRequests(), IsEmpty());
}

TEST_F(Hub, AsksNothingAboutWhatPythonListedAndCached) {
  Shard("2.safetensors");
  CacheAsPython(/*with_list=*/true);
  EXPECT_EQ(PrintedByFetch(), "");
  EXPECT_THAT(hub_.TakeRequests(), IsEmpty());
}

TEST_F(Hub, UsesPythonsCacheWithAWarningIfTheHubIsDownOrTheModelGated) {
  CacheAsPython(/*with_list=*/false);
  AnswerAllWith({503, {{"Retry-After", "0"}}});
  EXPECT_THAT(PrintedByFetch(), AllOf(HasSubstr("warning"), HasSubstr("chat_template.jinja"),
                                      HasSubstr("HTTP 503 (tried 2 times)")));
  AnswerAllWith({403, {{"X-Error-Code", "GatedRepo"}}});
  EXPECT_THAT(PrintedByFetch(), AllOf(HasSubstr("warning"), HasSubstr("the model is gated")));
  EXPECT_FALSE(Exists(model_ / ".no_exist"));
}

TEST_F(Hub, NeverGoesOnWithoutATemplateThatTheModelIsKnownToHave) {
  files_["chat_template.jinja"] = "template";
  const fs::path file = CacheAsPython(/*with_list=*/true) / "chat_template.jinja";
  fs::remove(file);
  AnswerAllWith({503, {{"Retry-After", "0"}}});
  EXPECT_THAT(Fetch(), FailsToRun("set HF_HUB_OFFLINE=1"));

  fs::remove_all(model_ / "trees");
  fault_ = [](const Request& request, Response& response) {
    if (request.method == "GET") response = {403};
  };
  EXPECT_THAT(Fetch(), FailsToRun("HTTP 403 for acme/boat/chat_template.jinja"));

  fault_ = [](const Request&, Response&) {};
  Must(Fetch());
  EXPECT_EQ(Must(ReadFile(file)), "template");
}

TEST_F(Hub, CompletesTheCachedCommitAlthoughTheBranchHasMoved) {
  const fs::path snapshot = CacheAsPython(/*with_list=*/false);
  fs::remove(snapshot / "model.safetensors");
  fault_ = [](const Request& request, Response& response) {
    if (request.path.starts_with("/acme/boat/resolve/main/")) {
      response.headers["X-Repo-Commit"] = std::string(40, 'b');
    }
  };
  EXPECT_THAT(PrintedByFetch(), Not(HasSubstr("warning")));
  EXPECT_EQ(fs::file_size(snapshot / "model.safetensors"), 1 << 20);
  EXPECT_EQ(Must(ReadFile(model_ / "refs/main")), commit_);
}

TEST_F(Hub, LeavesACommitThatIsGoneWithoutDownloadingAFileTwice) {
  EXPECT_FALSE(Exists(Must(Fetch(HubFiles::kTokenizer)) / "model.safetensors"));
  hub_.TakeRequests();
  commit_ = std::string(40, 'b');
  EXPECT_THAT(PrintedByFetch(), AllOf(HasSubstr("main has moved to the commit " + commit_),
                                      HasSubstr("has no revision \"aaaa")));
  EXPECT_EQ(Must(ReadFile(model_ / "snapshots" / commit_ / "tokenizer.json")), "words");
  EXPECT_EQ(Must(ReadFile(model_ / "refs/main")), commit_);
  EXPECT_EQ(std::ranges::count(hub_.TakeRequests(), "GET", &Request::method), 1);
}

TEST_F(Hub, DoesNotRememberAProxysNotFound) {
  files_["chat_template.jinja"] = "template";
  fault_ = [](const Request& request, Response& response) {
    if (NameIn(request) == "chat_template.jinja") response = {404};
  };
  EXPECT_THAT(PrintedByFetch(),
              AllOf(HasSubstr("without chat_template.jinja, which"), HasSubstr("proxy")));
  EXPECT_FALSE(Exists(model_ / ".no_exist" / commit_ / "chat_template.jinja"));

  fault_ = [](const Request&, Response&) {};
  EXPECT_EQ(Must(ReadFile(Must(Fetch()) / "chat_template.jinja")), "template");
}

TEST_F(Hub, AcceptsARepositoryWithOnlyATokenizer) {
  files_ = {{"README.md", "about"}};
  EXPECT_THAT(Fetch(HubFiles::kTokenizer), IsRefused("config.json, tokenizer.json or"));
  files_ = {{"tokenizer.json", "words"}, {"tokenizer_config.json", "{}"}};
  const fs::path snapshot = Must(Fetch(HubFiles::kTokenizer));
  EXPECT_EQ(Must(ReadFile(snapshot / "tokenizer.json")), "words");
  EXPECT_EQ(Must(ReadFile(snapshot / "tokenizer_config.json")), "{}");
  EXPECT_THAT(Fetch(), IsRefused("config.json"));

  hub_.TakeRequests();
  EXPECT_EQ(Must(Fetch(HubFiles::kTokenizer)), snapshot);
  EXPECT_THAT(hub_.TakeRequests(), IsEmpty());
  Set("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(Must(Fetch(HubFiles::kTokenizer)), snapshot);
}

TEST_F(Hub, FetchesTheTokenizerFilesThatOnlyAnExportNeeds) {
  const std::vector<std::string> names = {"tokenizer.model", "vocab.json", "merges.txt",
                                          "added_tokens.json"};
  for (const std::string& name : names) files_[name] = name;
  for (const HubFiles wanted : {HubFiles::kTokenizer, HubFiles::kWeights}) {
    fs::remove_all(model_);
    const fs::path snapshot = Must(Fetch(wanted));
    for (const std::string& name : names) EXPECT_EQ(Must(ReadFile(snapshot / name)), name);
  }

  // A cache that lacks such a file still serves when the hub is down.
  fs::remove(CacheAsPython(/*with_list=*/true) / "merges.txt");
  AnswerAllWith({503, {{"Retry-After", "0"}}});
  EXPECT_THAT(PrintedByFetch(), HasSubstr("without merges.txt, which"));
}

TEST_F(Hub, ReplacesADeletedBlob) {
  Must(Fetch());
  fs::remove(model_ / "blobs/tag-tokenizer.json");
  EXPECT_EQ(Must(ReadFile(Must(Fetch()) / "tokenizer.json")), "words");
}

TEST_F(Hub, StoresNoDamagedFileUnderTheHashOfTheRightOne) {
  // sha256sum gives this for the fixture's weights.
  const std::string hash = "69dab3c7396288a23a809c5f871464120e66da5f3e500854fd765b52c9f89654";
  fault_ = [hash](const Request&, Response& response) {
    if (response.status == 302) response.headers["X-Linked-Etag"] = hash;
  };
  files_["model.safetensors"].back() ^= 1;
  EXPECT_THAT(Fetch(), FailsToRun("model.safetensors does not match its hash"));
  EXPECT_EQ(store_.TakeRequests().size(), 3);
  EXPECT_FALSE(Exists(model_ / "blobs" / hash));

  files_["model.safetensors"].back() ^= 1;
  Must(Fetch());
  EXPECT_TRUE(Must(ReadFile(model_ / "blobs" / hash)) == files_["model.safetensors"]);
}

TEST_F(Hub, AcceptsAMirrorWhoseHeadHasNoLength) {
  for (const char* length : {"", "0"}) {
    fault_ = [length](const Request& request, Response& response) {
      if (request.method != "HEAD") return;
      response.headers.erase("X-Linked-Size");
      response.headers["Content-Length"] = length;
      if (request.path == "/model.safetensors") response.status = 403;  // It is signed for GET.
    };
    fs::remove_all(model_);
    const fs::path snapshot = Must(Fetch());
    for (const auto& [name, contents] : files_) {
      EXPECT_TRUE(Must(ReadFile(snapshot / name)) == contents) << name;
    }
  }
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

TEST_F(Hub, SendsNoTokenIfTheUserForbidsIt) {
  Set("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
  home_.Write(".cache/huggingface/token", "saved");
  Must(Fetch(HubFiles::kConfig));
  Set("HF_TOKEN", "secret");
  EXPECT_THAT(FetchHubModel("acme/private", HubFiles::kConfig),
              IsRefused("unset HF_HUB_DISABLE_IMPLICIT_TOKEN"));
  EXPECT_THAT(hub_.TakeRequests(), AllOf(Not(IsEmpty()), Each(Field(&Request::authorization, ""))));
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
  fault_ = [](const Request&, Response& response) { response = {503, {{"Retry-After", "0"}}}; };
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

TEST_F(Hub, KeepsEachRevisionApart) {
  const fs::path main = Must(Fetch());
  revision_ = "refs%2Fpr%2F7";
  commit_ = std::string(40, 'b');
  const fs::path proposed = model_ / "snapshots" / commit_;
  EXPECT_EQ(Must(FetchHubModel("acme/boat@refs/pr/7", HubFiles::kWeights)), proposed);
  EXPECT_EQ(Must(ReadFile(model_ / "refs/refs/pr/7")), commit_);
  EXPECT_THAT(FetchHubModel("acme/boat@v2", HubFiles::kWeights), IsRefused("no revision \"v2\""));

  Set("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(Must(Fetch()), main);
  EXPECT_EQ(Must(FetchHubModel("acme/boat@refs/pr/7", HubFiles::kWeights)), proposed);
  EXPECT_THAT(FetchHubModel("acme/boat@v2", HubFiles::kWeights), IsRefused("HF_HUB_OFFLINE"));
}

TEST_F(Hub, FetchesACommitWithoutMovingABranch) {
  const fs::path snapshot = Must(FetchHubModel("acme/boat@" + commit_, HubFiles::kWeights));
  EXPECT_EQ(snapshot, model_ / "snapshots" / commit_);
  EXPECT_FALSE(Exists(model_ / "refs"));
  hub_.TakeRequests();
  EXPECT_EQ(Must(FetchHubModel("acme/boat@" + std::string(40, 'A'), HubFiles::kWeights)), snapshot);
  EXPECT_THAT(hub_.TakeRequests(), IsEmpty());
}

TEST_F(Hub, RefusesAFileOfAnotherCommit) {
  fault_ = [](const Request&, Response& response) {
    response.headers["X-Repo-Commit"] = std::string(40, 'c');
  };
  EXPECT_THAT(FetchHubModel("acme/boat@" + commit_, HubFiles::kConfig),
              FailsToRun("another commit"));
}

TEST_F(Hub, ResumesInALaterRunThroughTheRedirect) {
  files_["model.safetensors"] = "0123456789";
  fault_ = [](const Request& request, Response& response) {
    if (request.path != "/model.safetensors") return;
    response =
        request.range.empty() ? Response{200, {{"Content-Length", "10"}}, "0123"} : Response{403};
  };
  EXPECT_THAT(Fetch(), FailsToRun("HTTP 403"));
  EXPECT_FALSE(Exists(model_ / "blobs/tag-model.safetensors"));

  store_.TakeRequests();
  fault_ = [](const Request& request, Response& response) {
    if (request.path != "/model.safetensors") return;
    response = {206, {{"Content-Range", "bytes 4-9/10"}}, "456789"};
  };
  EXPECT_EQ(Must(ReadFile(Must(Fetch()) / "model.safetensors")), "0123456789");
  EXPECT_THAT(store_.TakeRequests(), testing::ElementsAre(Field(&Request::range, "bytes=4-")));
}

}  // namespace
}  // namespace keel
