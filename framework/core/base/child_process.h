// A child process that is fed text, and can neither block this process nor outlive it.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <absl/time/time.h>

#include "framework/core/base/files.h"

namespace keel {

// The child's standard input is a socket, on which it may also reply. The child is killed on an
// error, on destruction, and when the thread that started it ends. Error messages quote the last
// line that it printed.
class ChildProcess {
 public:
  static constexpr size_t kMostUnreadBytes = size_t{16} << 20;

  ChildProcess() = default;
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { Kill(); }

  // Runs the command `words` without a shell, searching PATH for `words[0]`. The child's standard
  // output and standard error overwrite the file `output`. If that is empty, both go to this
  // process's standard error.
  absl::Status Start(std::vector<std::string> words, const fs::path& output);

  // Never blocks. Text that the socket cannot take yet is queued for the next call. It is an error
  // if the child has ended, or if the queue grows past kMostUnreadBytes.
  absl::Status Send(std::string_view text);

  // Returns the complete lines that the child has sent back since the last call.
  std::vector<std::string> TakeReplies();

  // Sends all of `text`, and returns what the child sends back before the byte `ending`. If the
  // child ends first, or takes longer than `patience`, it is killed. The lines of the error after
  // its first are then whatever the child did send.
  absl::StatusOr<std::string> Ask(std::string_view text, char ending, absl::Duration patience);

  // Sends the queued text, closes the child's input, and waits up to `patience` for it to succeed.
  absl::Status Finish(absl::Duration patience);

 private:
  void SendWhatFits();
  bool HasEnded() const;
  // Kills the child's process group, and returns the child's wait status.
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
