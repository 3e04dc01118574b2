#include "framework/core/base/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include "framework/core/base/text.h"

namespace keel {
namespace {

std::string Reason(int error) { return std::generic_category().message(error); }

struct SocketPair {
  Descriptor ours;
  Descriptor theirs;
};

absl::StatusOr<SocketPair> MakeSocketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return RunError("cannot make a socket: ", Reason(errno));
  }
  return SocketPair{Descriptor(ends[0]), Descriptor(ends[1])};
}

// Runs after a fork in a multithreaded process, so it makes system calls and nothing else.
[[noreturn]] void ExecInChild(char* const* argv, pid_t parent, int input, int output, int errors) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setsid();  // The child cannot prompt on the terminal, and its own children die with it.
  if (getppid() == parent && dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
      dup2(output, STDERR_FILENO) >= 0) {
    execvp(argv[0], argv);
  }
  const int error = errno;
  send(errors, &error, sizeof(error), MSG_NOSIGNAL);
  _exit(127);
}

std::string HowItEnded(int outcome) {
  return WIFSIGNALED(outcome) ? absl::StrCat("died of signal ", WTERMSIG(outcome))
                              : absl::StrCat("ended with status ", WEXITSTATUS(outcome));
}

}  // namespace

absl::Status ChildProcess::Start(std::vector<std::string> words, const fs::path& output) {
  program_ = words.front();
  output_ = output;
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  const Descriptor file(output.empty()
                            ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                            : open(output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.get() < 0) return RunError("cannot write ", output.string(), ": ", Reason(errno));
  KEEL_ASSIGN_OR_RETURN(SocketPair input, MakeSocketPair());
  KEEL_ASSIGN_OR_RETURN(SocketPair errors, MakeSocketPair());

  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ == 0)
    ExecInChild(argv.data(), parent, input.theirs.get(), file.get(), errors.theirs.get());
  int error = pid_ < 0 ? errno : 0;
  errors.theirs = Descriptor();
  TEMP_FAILURE_RETRY(recv(errors.ours.get(), &error, sizeof(error), 0));  // An exec closes it.
  if (error != 0) {
    Kill();
    return RunError("cannot run ", Quoted(program_), ": ", Reason(error));
  }
  socket_ = std::move(input.ours);
  return absl::OkStatus();
}

absl::Status ChildProcess::Send(std::string_view text) {
  if (HasEnded()) return Failure(HowItEnded(Kill()));
  unsent_ += text;
  SendWhatFits();
  if (unsent_.size() <= kMostUnreadBytes) return absl::OkStatus();
  Kill();
  return Failure(absl::StrCat("stopped reading, with ", HumanBytes(kMostUnreadBytes), " waiting"));
}

std::vector<std::string> ChildProcess::TakeReplies() {
  std::array<char, 4096> bytes{};
  const ssize_t count = recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (count <= 0) return {};
  replies_.append(bytes.data(), count);
  std::vector<std::string> lines = absl::StrSplit(replies_, '\n');
  replies_ = lines.back().substr(0, bytes.size());
  lines.pop_back();
  return lines;
}

absl::StatusOr<std::string> ChildProcess::Ask(std::string_view text, char ending,
                                              absl::Duration patience) {
  const absl::Time deadline = absl::Now() + patience;
  unsent_ = text;
  std::string answer;
  std::array<char, 4096> bytes{};
  while (!answer.ends_with(ending)) {
    const bool had_ended = HasEnded();
    SendWhatFits();
    pollfd ready = {socket_.get(), static_cast<int16_t>(POLLIN | (unsent_.empty() ? 0 : POLLOUT))};
    poll(&ready, 1, /*timeout=*/50);
    const ssize_t count = recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count > 0) {
      answer.append(bytes.data(), count);
    } else if (had_ended) {
      return RunError(Quoted(program_), " ", HowItEnded(Kill()), "\n", answer);
    } else if (absl::Now() > deadline) {
      Kill();
      return absl::DeadlineExceededError(
          absl::StrCat(Quoted(program_), " did not answer\n", answer));
    }
  }
  answer.pop_back();
  return answer;
}

absl::Status ChildProcess::Finish(absl::Duration patience) {
  const absl::Time deadline = absl::Now() + patience;
  while (!HasEnded()) {
    SendWhatFits();
    if (unsent_.empty()) shutdown(socket_.get(), SHUT_WR);
    if (absl::Now() > deadline) {
      Kill();
      return Failure(absl::StrCat("did not finish within ", absl::FormatDuration(patience)));
    }
    absl::SleepFor(absl::Milliseconds(5));
  }
  // If the child closed its end with text still unread, our end has a pending error.
  int error = 0;
  socklen_t size = sizeof(error);
  getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (const int outcome = Kill(); outcome != 0) return Failure(HowItEnded(outcome));
  return unsent_.empty() && error == 0 ? absl::OkStatus() : Failure("ended with input unread");
}

// If send fails, the text stays queued. The failure then shows up as a child that has ended or
// stopped reading.
void ChildProcess::SendWhatFits() {
  const ssize_t count =
      send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count > 0) unsent_.erase(0, count);
}

// Does not reap the child, so its pid cannot be reused before Kill signals it.
bool ChildProcess::HasEnded() const {
  siginfo_t info{};
  return pid_ <= 0 || waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

int ChildProcess::Kill() {
  const pid_t pid = std::exchange(pid_, 0);
  if (pid <= 0) return 0;
  kill(-pid, SIGKILL);
  int outcome = 0;
  // Stop waiting for a child that is stuck in the kernel, as on a lost network disk.
  const absl::Time deadline = absl::Now() + absl::Seconds(1);
  while (waitpid(pid, &outcome, WNOHANG) == 0 && absl::Now() < deadline) {
    absl::SleepFor(absl::Milliseconds(1));
  }
  return outcome;
}

absl::Status ChildProcess::Failure(std::string_view what) const {
  const MappedFile output = MappedFile::Open(output_).value_or(MappedFile());
  std::string_view last = absl::StripAsciiWhitespace(output.bytes());
  last.remove_prefix(last.rfind('\n') + 1);
  if (last.empty()) return RunError(Quoted(program_), " ", what);
  return RunError(Quoted(program_), " ", what, ": ", last.substr(0, 400), " (see ",
                  output_.string(), ")");
}

}  // namespace keel
