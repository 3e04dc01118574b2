#include <iterator>
#include <map>
#include <string>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/input/data/sources.h"
#include "tests/framework/input/hub/hub_environment.h"
#include "tests/framework/input/hub/mock_server.h"

namespace keel {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Request = MockServer::Request;
using Response = MockServer::Response;

// A hub that holds the data set "acme/sums", and lists one file a page. A file's ETag is "tag-" and
// its contents.
class DataSets : public HubEnvironment {
 protected:
  DataSets() { Set("HF_ENDPOINT", hub_.url()); }

  static absl::StatusOr<std::vector<fs::path>> Fetch(const std::string& rest) {
    return FilesOf("hf://datasets/acme/sums" + rest);
  }

  fs::path Cached(const std::string& name) const { return folder_ / "snapshots" / commit_ / name; }

  Response Page(int number) const {
    const auto& [name, contents] = *std::next(files_.begin(), number);
    const Json entry = {{"type", "file"}, {"path", name}, {"size", contents.size()}, {"oid", "1"}};
    Response response = {.body = Json::array({entry}).dump()};
    if (number + 1 < std::ssize(files_)) {
      response.headers["Link"] = absl::StrCat("<", hub_.url(), "/page/0>; rel=\"first\", <",
                                              hub_.url(), "/page/", number + 1, ">; rel=\"next\"");
    }
    return response;
  }

  Response Answer(std::string_view path) const {
    if (absl::ConsumePrefix(&path, "/api/datasets/acme/sums/")) {
      if (path == "tree/" + commit_ + "?recursive=true&expand=false") return Page(0);
      if (path == "revision/" + revision_ + "?expand=sha")
        return {.body = Json{{"sha", commit_}}.dump()};
      return {404, {{"X-Error-Code", "RevisionNotFound"}}};
    }
    if (absl::ConsumePrefix(&path, "/page/")) return Page(std::stoi(std::string(path)));
    if (!absl::ConsumePrefix(&path, "/datasets/acme/sums/resolve/" + commit_ + "/")) {
      return {401, {{"X-Error-Code", "RepoNotFound"}}};
    }
    const std::string& contents =
        files_.at(absl::StrReplaceAll(path, {{"%20", " "}, {"%23", "#"}, {"%C3%A9", "é"}}));
    return {200, {{"X-Repo-Commit", commit_}, {"ETag", "tag-" + contents}}, contents};
  }

  // Gives `answer` to each request whose path contains `piece`.
  void Break(const std::string& piece, const Response& answer) { faults_ = {{piece, answer}}; }

  const fs::path folder_ = home_ / ".cache/huggingface/hub/datasets--acme--sums";
  std::string revision_ = "main";  // As a URL spells it.
  std::string commit_ = std::string(40, 'a');
  std::map<std::string, std::string> files_ = {
      {"main/test.csv", "test"},   {"main/train-0.csv", "zero"},
      {"main/train-1.csv", "one"}, {"café #1.txt", "odd"},
      {"empty.txt", ""},           {"web.bin", "tokens"},
      {"web.idx", "index"}};
  std::map<std::string, Response> faults_;

  MockServer hub_{[this](const Request& request) {
    for (const auto& [piece, answer] : faults_) {
      if (absl::StrContains(request.path, piece)) return answer;
    }
    return Answer(request.path);
  }};
};

TEST_F(DataSets, FillTheCacheAsThePythonClientDoes) {
  EXPECT_THAT(Must(Fetch("/*/train-*")),
              ElementsAre(Cached("main/train-0.csv"), Cached("main/train-1.csv")));
  EXPECT_EQ(fs::read_symlink(Cached("main/train-1.csv")), "../../../blobs/tag-one");
  EXPECT_EQ(Must(ReadFile(Cached("main/train-1.csv"))), "one");
  EXPECT_EQ(Must(ReadFile(folder_ / "refs/main")), commit_);
  EXPECT_TRUE(Exists(folder_ / "trees" / (commit_ + ".json")));
  EXPECT_FALSE(Exists(Cached("main/test.csv")));
}

TEST_F(DataSets, MayHaveOddNamesAndEmptyFiles) {
  EXPECT_THAT(Must(Fetch("/*.txt")), ElementsAre(Cached("café #1.txt"), Cached("empty.txt")));
  EXPECT_EQ(Must(ReadFile(Cached("café #1.txt"))), "odd");
  EXPECT_EQ(Must(ReadFile(Cached("empty.txt"))), "");
}

TEST_F(DataSets, BringMegatronsCompanion) {
  EXPECT_THAT(Must(Fetch("/*.bin")), ElementsAre(Cached("web.bin")));
  EXPECT_EQ(Must(ReadFile(Cached("web.idx"))), "index");
  fs::remove(Cached("web.bin"));
  Set("HF_HUB_OFFLINE", "1");
  EXPECT_THAT(Fetch("/web.idx"), IsRefused("lacks web.bin"));
}

TEST_F(DataSets, GiveTheSameFilesAgainWithoutAsking) {
  const std::vector<fs::path> files = Must(Fetch("/**/*.csv"));
  EXPECT_EQ(files.size(), 3);
  home_.Write(Cached("main/stray.csv"), "");
  hub_.TakeRequests();
  EXPECT_EQ(Must(Fetch("/**/*.csv")), files);
  Set("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(Must(Fetch("/**/*.csv")), files);
  EXPECT_THAT(hub_.TakeRequests(), IsEmpty());
}

TEST_F(DataSets, AreNeverSilentlySmallerOffline) {
  Break("train-1", {403});
  EXPECT_FALSE(Fetch("/main/*").ok());
  Set("HF_HUB_OFFLINE", "1");
  EXPECT_THAT(Fetch("/main/*"), IsRefused("lacks main/train-1.csv", "HF_HUB_OFFLINE"));
  EXPECT_THAT(Must(Fetch("/main/*-0.csv")), ElementsAre(Cached("main/train-0.csv")));
  fs::remove_all(folder_ / "trees");
  EXPECT_THAT(Fetch("/main/*"), IsRefused("no list of this data set's files"));
}

TEST_F(DataSets, KeepNoListThatLacksAPage) {
  Break("/page/3", {503, {{"Retry-After", "0"}}});
  EXPECT_THAT(Fetch("/main/*"), FailsToRun("HTTP 503 (tried 6 times)"));
  Break("/page/3", {.body = "<html>"});
  EXPECT_THAT(Fetch("/main/*"), FailsToRun("malformed"));
  Break("/page/3", Page(1));
  EXPECT_THAT(Fetch("/main/*"), FailsToRun("circle"));
  EXPECT_FALSE(Exists(folder_));
}

TEST_F(DataSets, StayAtOneCommitUntilItsRefIsDeleted) {
  Must(Fetch("/main/train-*"));
  Break("/revision/", {.body = Json{{"sha", std::string(40, 'b')}}.dump()});
  EXPECT_THAT(Must(Fetch("/main/test.csv")), ElementsAre(Cached("main/test.csv")));

  commit_ = std::string(40, 'b');
  files_["new.csv"] = "new";
  EXPECT_THAT(Fetch("/new.csv"), IsRefused("delete " + (folder_ / "refs/main").string()));
  fs::remove(folder_ / "refs/main");
  EXPECT_THAT(Must(Fetch("/new.csv")), ElementsAre(Cached("new.csv")));
}

TEST_F(DataSets, HaveRevisions) {
  EXPECT_THAT(Must(Fetch("@" + commit_ + "/empty.txt")), ElementsAre(Cached("empty.txt")));
  EXPECT_FALSE(Exists(folder_ / "refs"));
  revision_ = "refs%2Fpr%2F2";
  commit_ = std::string(40, 'b');
  EXPECT_THAT(Must(Fetch("@refs/pr/2/empty.txt")), ElementsAre(Cached("empty.txt")));
  EXPECT_THAT(Fetch("@v9/empty.txt"), IsRefused("the data set on the hub has no revision \"v9\""));
}

TEST_F(DataSets, ShowTheTokenToNoOtherHostThatAPageLinksTo) {
  Set("HF_TOKEN", "secret");
  MockServer other([](const Request&) { return Response{.body = "[]"}; });
  Break("/page/6", {200, {{"Link", "<" + other.url() + ">; rel=\"next\""}}, "[]"});
  Must(Fetch("/empty.txt"));
  EXPECT_THAT(hub_.TakeRequests(),
              testing::Each(testing::Field(&Request::authorization, "Bearer secret")));
  EXPECT_THAT(other.TakeRequests(), ElementsAre(testing::Field(&Request::authorization, "")));
}

TEST_F(DataSets, SayWhyTheyCannotBeHad) {
  EXPECT_THAT(Fetch("/*.parquet"), IsRefused("hf://datasets/acme/sums/*.parquet: no file matches",
                                             "7 files: ", "main/test.csv", "web.idx"));
  EXPECT_THAT(Fetch("/main"), IsRefused("7 files, such as main/test.csv"));
  EXPECT_THAT(Fetch(""), IsRefused("no file matches", "web.idx"));
  EXPECT_THAT(FilesOf("hf://datasets/acme/other/*"), IsRefused("no such data set", "HF_TOKEN"));
  Break("/resolve/", {403, {{"X-Error-Code", "GatedRepo"}}});
  EXPECT_THAT(Fetch("/empty.txt"), IsRefused("the data set is gated"));
}

}  // namespace
}  // namespace keel
