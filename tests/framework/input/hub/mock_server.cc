#include "tests/framework/input/hub/mock_server.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <sstream>
#include <utility>

#include "framework/core/base/status.h"

namespace keel {
namespace {

MockServer::Request ReadRequest(const Descriptor& connection) {
  std::string text;
  for (char byte = 0; !text.ends_with("\r\n\r\n") && recv(connection.get(), &byte, 1, 0) == 1;) {
    text += byte;
  }
  MockServer::Request request;
  std::istringstream words(text);
  words >> request.method >> request.path;
  for (std::string word; words >> word;) {
    if (word == "Authorization:") std::getline(words >> std::ws, request.authorization, '\r');
    if (word == "Range:") words >> request.range;
  }
  return request;
}

}  // namespace

MockServer::MockServer(Handler handler)
    : handler_(std::move(handler)), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  KEEL_CHECK(bind(listener_.get(), generic, size) == 0);
  KEEL_CHECK(listen(listener_.get(), SOMAXCONN) == 0);
  KEEL_CHECK(getsockname(listener_.get(), generic, &size) == 0);
  url_ = absl::StrCat("http://127.0.0.1:", ntohs(address.sin_port));
  thread_ = std::thread([this] {
    while (true) {
      const Descriptor connection(accept(listener_.get(), nullptr, nullptr));
      if (connection.get() < 0) return;
      Answer(connection);
    }
  });
}

MockServer::~MockServer() {
  shutdown(listener_.get(), SHUT_RDWR);  // Ends the wait in accept.
  thread_.join();
}

std::vector<MockServer::Request> MockServer::TakeRequests() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(requests_, {});
}

void MockServer::Answer(const Descriptor& connection) {
  const Request request = ReadRequest(connection);
  {
    const std::scoped_lock lock(mutex_);
    requests_.push_back(request);
  }
  Response response = handler_(request);
  response.headers.emplace("Content-Length", absl::StrCat(response.body.size()));
  std::string text = absl::StrCat("HTTP/1.1 ", response.status, " Mock\r\nConnection: close\r\n");
  for (const auto& [name, value] : response.headers) {
    if (!value.empty()) absl::StrAppend(&text, name, ": ", value, "\r\n");
  }
  absl::StrAppend(&text, "\r\n", request.method == "HEAD" ? "" : response.body);
  send(connection.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

}  // namespace keel
