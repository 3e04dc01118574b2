#include "framework/input/hub/download.h"

#include <algorithm>
#include <future>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/time/clock.h>

#include "framework/core/base/random.h"
#include "framework/input/hub/backoff.h"
#include "tests/framework/input/hub/hub_environment.h"
#include "tests/framework/input/hub/mock_server.h"

namespace keel {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using Request = MockServer::Request;
using Response = MockServer::Response;

constexpr const char* kDigits = "0123456789";
// These come from sha256sum, git hash-object and sha1sum.
constexpr const char* kSha256OfDigits =
    "84d89877f0d4041efb6bf91a16f0248f2fd573e6af05c19f96bedb9f882f7882";
constexpr const char* kBlobIdOfDigits = "ad471007bd7f5983d273b9584e5629230150fd54";
constexpr const char* kSha1OfDigits = "87acec17cd9dcd20a716cc2cf67417b71c8a7016";

// What a server that honours Range sends, if the connection breaks after `most` bytes of the body.
Response Digits(const Request& request, size_t most = 10) {
  const int first = request.range.empty() ? 0 : std::stoi(request.range.substr(6));
  Response response = {first == 0 ? 200 : 206,
                       {{"Content-Length", absl::StrCat(10 - first)}},
                       std::string(kDigits).substr(first, most)};
  if (first > 0) response.headers["Content-Range"] = absl::StrCat("bytes ", first, "-9/10");
  return response;
}

class Downloads : public HubEnvironment {
 protected:
  absl::StatusOr<std::string> Run(const std::string& url) const {
    HttpClient http({.timeout_seconds = 1, .first_retry_wait = absl::Milliseconds(1)});
    KEEL_RETURN_IF_ERROR(Complete({url, "digits", size_, etag_}, home_ / "partial", http));
    return ReadFile(home_ / "partial");
  }

  absl::StatusOr<std::string> Run(MockServer::Handler handler) {
    MockServer server(std::move(handler));
    absl::StatusOr<std::string> result = Run(server.url());
    ranges_.clear();
    for (const Request& request : server.TakeRequests()) ranges_.push_back(request.range);
    return result;
  }

  // The server gives these answers first, and then behaves.
  absl::StatusOr<std::string> RunAfter(const std::vector<Response>& answers) {
    size_t next = 0;
    return Run([&](const Request& request) {
      return next < answers.size() ? answers[next++] : Digits(request);
    });
  }

  std::optional<int64_t> size_ = 10;
  std::string etag_;
  std::vector<std::string> ranges_;  // Of the last run's requests.
};

TEST(BackoffTest, DoublesUnlessToldAndThenGivesUp) {
  Backoff backoff(absl::Seconds(1));
  EXPECT_EQ(backoff.Next(std::nullopt), absl::Seconds(1));
  EXPECT_EQ(backoff.Next(std::nullopt), absl::Seconds(2));
  EXPECT_EQ(backoff.Next(absl::Seconds(30)), absl::Seconds(30));
  EXPECT_EQ(backoff.Next(absl::Hours(9)), absl::Minutes(5));
  EXPECT_EQ(backoff.Next(std::nullopt), absl::Seconds(16));
  EXPECT_EQ(backoff.Next(std::nullopt), std::nullopt);
}

TEST_F(Downloads, OutlastPassingFailures) {
  EXPECT_EQ(Must(RunAfter({{408}, {429}, {500, {}, "a page"}, {502}, {503}})), kDigits);
}

TEST_F(Downloads, GiveUpAfterSixTries) {
  EXPECT_THAT(RunAfter(std::vector<Response>(6, {503})), FailsToRun("HTTP 503 (tried 6 times)"));
  EXPECT_THAT(ranges_, SizeIs(6));
}

TEST_F(Downloads, RetryARefusedConnection) {
  const std::string closed = MockServer([](const Request&) { return Response(); }).url();
  EXPECT_THAT(Run(closed), FailsToRun("(tried 6 times)"));
}

TEST_F(Downloads, RetryAStalledConnection) {
  std::promise<void> done;
  MockServer silent([released = done.get_future().share()](const Request&) {
    released.wait();
    return Response();
  });
  EXPECT_EQ(RunAfter({{302, {{"Location", silent.url()}}}}).value_or(""), kDigits);
  done.set_value();
}

TEST_F(Downloads, WaitAsLongAsTheServerAsks) {
  const absl::Time start = absl::Now();
  Must(RunAfter({{429, {{"Retry-After", "1"}}}, {429, {{"RateLimit", "\"api\";r=0;t=1"}}}}));
  EXPECT_GE(absl::Now() - start, absl::Seconds(2));
}

TEST_F(Downloads, DoNotRetryWhatWillNotPass) {
  EXPECT_THAT(RunAfter({{403}}), FailsToRun("HTTP 403"));
  EXPECT_THAT(RunAfter({{200, {}, "short"}}), FailsToRun("sent 5 bytes"));
  EXPECT_THAT(RunAfter({{200, {}, "far too long"}}), FailsToRun("sent 12 bytes"));
  EXPECT_THAT(RunAfter(std::vector<Response>(11, {302, {{"Location", "/"}}})),
              FailsToRun("too many times"));
  EXPECT_EQ(Must(ReadFile(home_ / "partial")), "");
}

TEST_F(Downloads, GoOnWhileBytesArrive) {
  bool fail = false;
  const auto trickle = [&](const Request& request) {
    fail = !fail;
    return fail ? Response{503} : Digits(request, 1);
  };
  EXPECT_EQ(Must(Run(trickle)), kDigits);
  EXPECT_THAT(ranges_, SizeIs(20));
  EXPECT_EQ(ranges_.back(), "bytes=9-");
}

TEST_F(Downloads, StartFromWhatAKilledProcessLeft) {
  home_.Write("partial", "012");
  EXPECT_EQ(Must(RunAfter({})), kDigits);
  EXPECT_THAT(ranges_, ElementsAre("bytes=3-"));
  EXPECT_EQ(Must(RunAfter({})), kDigits);
  EXPECT_THAT(ranges_, IsEmpty());
  home_.Write("partial", "longer than the file");
  EXPECT_EQ(Must(RunAfter({})), kDigits);
}

TEST_F(Downloads, SurviveAServerThatIgnoresTheRange) {
  home_.Write("partial", "012");
  EXPECT_EQ(Must(RunAfter({{200, {}, kDigits}})), kDigits);
}

TEST_F(Downloads, StartOverIfTheRestCannotBeHad) {
  const std::vector<Response> answers = {
      {416},
      {206, {}, "3456789"},
      {206, {{"Content-Range", "bytes 5-9/10"}}, "56789"},
      {206, {{"Content-Range", "bytes 3-9/12"}}, "another"},
      {200,
       {{"Transfer-Encoding", "chunked"}, {"Content-Length", "10"}},
       "4\r\npage\r\n0\r\n\r\n"}};
  for (const Response& answer : answers) {
    home_.Write("partial", "012");
    EXPECT_EQ(Must(RunAfter({answer})), kDigits);
    EXPECT_THAT(ranges_, ElementsAre("bytes=3-", ""));
  }
}

TEST_F(Downloads, KeepNothingOfABodyThatRunsOver) {
  home_.Write("partial", "012");
  EXPECT_THAT(RunAfter({{206, {{"Content-Range", "bytes 3-9/10"}}, kDigits}}),
              FailsToRun("too many bytes"));
  EXPECT_EQ(Must(ReadFile(home_ / "partial")), "");
}

TEST_F(Downloads, StartOverIfABitIsFlipped) {
  for (const char* hash : {kSha256OfDigits, kBlobIdOfDigits, kSha1OfDigits}) {
    etag_ = hash;
    home_.Write("partial", "");
    EXPECT_EQ(Must(RunAfter({{200, {}, "0123456788"}})), kDigits);
    EXPECT_THAT(ranges_, ElementsAre("", ""));
    home_.Write("partial", "112");
    EXPECT_EQ(Must(RunAfter({})), kDigits);
    EXPECT_THAT(ranges_, ElementsAre("bytes=3-", ""));
    home_.Write("partial", "0123556789");
    EXPECT_EQ(Must(RunAfter({})), kDigits);
  }
}

TEST_F(Downloads, OfUnknownSizeResumeAndKeepNoStaleBytes) {
  size_ = std::nullopt;
  EXPECT_EQ(Must(Run([](const Request& request) { return Digits(request, 4); })), kDigits);
  EXPECT_THAT(ranges_, ElementsAre("", "bytes=4-", "bytes=8-"));
  for (const char* body : {kDigits, ""}) {
    home_.Write("partial", "longer than the file");
    EXPECT_EQ(Must(RunAfter({{200, {{"Content-Length", ""}}, body}})), body);
  }
}

TEST_F(Downloads, OfUnknownSizeAreCaughtByTheHashIfCutShort) {
  size_ = std::nullopt;
  etag_ = kBlobIdOfDigits;
  EXPECT_EQ(Must(RunAfter({{200, {{"Content-Length", ""}}, "01234"}})), kDigits);
}

TEST_F(Downloads, GiveTheRightBytesUnderAnyMixOfFaults) {
  auto random = [stream = RandomStream(5, "hub"), next = uint64_t{0}]() mutable {
    return stream.Bits(next++);
  };
  for (int trial = 0; trial < 40; ++trial) {
    home_.Write("partial", std::string(kDigits, random() % 10));
    int faults = 5;
    const auto flaky = [&](const Request& request) -> Response {
      if (faults-- <= 0) return Digits(request);
      if (random() % 4 == 0) return {416};
      const bool ignores_range = random() % 2 == 0;
      return Digits(ignores_range ? Request() : request, random() % 10);
    };
    EXPECT_EQ(Must(Run(flaky)), kDigits) << trial;
  }
}

}  // namespace
}  // namespace keel
