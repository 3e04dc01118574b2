// A small HTTP server on the loopback interface.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "framework/core/base/files.h"

namespace keel {

// Answers one request at a time, on its own thread.
class MockServer {
 public:
  struct Request {
    std::string method;
    std::string path;
    std::string authorization;
    std::string range;
  };
  struct Response {
    int status = 200;
    // Content-Length is the body's, unless given. A header with an empty value is not sent.
    std::map<std::string, std::string> headers;
    std::string body;
  };
  using Handler = std::function<Response(const Request&)>;

  explicit MockServer(Handler handler);
  MockServer(const MockServer&) = delete;
  MockServer& operator=(const MockServer&) = delete;
  ~MockServer();

  const std::string& url() const { return url_; }

  // The requests since the last call.
  std::vector<Request> TakeRequests();

 private:
  void Answer(const Descriptor& connection);

  Handler handler_;
  Descriptor listener_;
  std::string url_;
  std::mutex mutex_;
  std::vector<Request> requests_;
  std::thread thread_;
};

}  // namespace keel
