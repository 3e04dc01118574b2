// A program that is fed text, and can neither hold up this process nor outlive it.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <absl/time/time.h>

#include "framework/core/base/files.h"

namespace keel {

// The program's standard input is a socket, on which it may also reply. It is killed on an error,
// on destruction, and when the thread that started it ends. An error quotes its last line of
// output.
class ChildProcess {
 public:
  static constexpr size_t kMostUnreadBytes = size_t{16} << 20;

  ChildProcess() = default;
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { Kill(); }

  // Finds `words[0]` as a shell would, but uses none. What it prints replaces the file `output`.
  absl::Status Start(std::vector<std::string> words, const fs::path& output);

  // Never waits: what the program has no room for is kept for the next call.
  absl::Status Send(std::string_view text);

  // The whole lines that it has replied since the last call.
  std::vector<std::string> TakeReplies();

  // Sends the rest, ends the input, and waits for the program to succeed.
  absl::Status Finish(absl::Duration patience);

 private:
  void SendWhatFits();
  bool HasEnded() const;
  // Returns its wait status.
  int Kill();
  absl::Status Failure(std::string_view what) const;

  std::string program_;
  fs::path output_;
  pid_t pid_ = 0;
  Descriptor socket_;
  std::string unsent_;
  std::string replies_;
};

}  // namespace keel
