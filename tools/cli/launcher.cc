#include "tools/cli/launcher.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <map>
#include <thread>

#include "tools/cli/rank_process.h"

namespace keel {
namespace {

using Clock = std::chrono::steady_clock;

volatile std::sig_atomic_t interrupted = 0;

// The running ranks. Those left at destruction are killed and waited for.
class Processes {
 public:
  explicit Processes(fs::path folder) : folder_(std::move(folder)) {}
  Processes(const Processes&) = delete;
  Processes& operator=(const Processes&) = delete;
  ~Processes() {
    for (const auto& [pid, rank] : running_) kill(pid, SIGKILL);
    for (const auto& [pid, rank] : running_) waitpid(pid, nullptr, 0);
  }

  absl::Status Start(Task task, int rank) {
    std::vector<std::string> words = {"keel", "rank", folder_.string(),
                                      absl::StrCat(static_cast<int>(task)), absl::StrCat(rank)};
    std::vector<char*> argv(words.size() + 1);
    std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
    const pid_t parent = getpid();
    const pid_t pid = fork();
    if (pid < 0) return RunError("cannot start rank ", rank, ": ", std::strerror(errno));
    if (pid == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() == parent) execv("/proc/self/exe", argv.data());
      _exit(127);
    }
    running_[pid] = rank;
    return absl::OkStatus();
  }

  // Returns when all have succeeded, or with the cause of a failure.
  absl::Status Wait() {
    absl::Status knock_on;
    Clock::time_point deadline = Clock::time_point::max();
    while (!running_.empty() && Clock::now() < deadline) {
      int outcome = 0;
      const pid_t pid = waitpid(-1, &outcome, WNOHANG);
      KEEL_RETURN_IF_ERROR(DeferInterrupts::Check());
      const auto ended = running_.extract(pid);
      if (ended.empty()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        continue;
      }
      absl::Status status = StatusOf(ended.mapped(), outcome);
      if (!status.ok() && !IsKnockOn(status)) return status;
      if (!status.ok() && knock_on.ok()) {
        knock_on = status;
        deadline = Clock::now() + std::chrono::seconds(2);  // For the cause to show itself.
      }
    }
    return knock_on;
  }

 private:
  absl::Status StatusOf(int rank, int outcome) const {
    if (WIFSIGNALED(outcome)) {
      const int signal = WTERMSIG(outcome);
      return RunError("rank ", rank, " died of signal ", signal, " (", strsignal(signal), ")",
                      signal == SIGKILL ? ", which is also how the system ends a process when "
                                          "memory runs out"
                                        : "");
    }
    const auto exit = static_cast<RankExit>(WEXITSTATUS(outcome));
    if (exit == RankExit::kDone) return absl::OkStatus();
    const std::string message = ReadFile(ErrorFile(folder_, rank))
                                    .value_or(absl::StrCat("exit status ", WEXITSTATUS(outcome)));
    if (exit == RankExit::kBadInput) return InputError(message);
    const std::string named = absl::StrCat("rank ", rank, ": ", message);
    return exit == RankExit::kKnockOn ? absl::AbortedError(named) : RunError(named);
  }

  fs::path folder_;
  std::map<pid_t, int> running_;
};

}  // namespace

absl::Status LaunchLocalRanks(Task task, const Job& job) {
  const DeferInterrupts until_the_ranks_are_gone;
  KEEL_ASSIGN_OR_RETURN(const ScratchFolder folder, ScratchFolder::Create());
  KEEL_RETURN_IF_ERROR(WriteFile(JobFile(folder.path()), job.resolved_config));
  // If this were ignored, as a parent can arrange, the ranks' exit statuses would be lost.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  Processes processes(folder.path());
  for (int rank = 0; rank < job.settings.parallel.layout.ranks(); ++rank) {
    KEEL_RETURN_IF_ERROR(processes.Start(task, rank));
  }
  return processes.Wait();
}

DeferInterrupts::DeferInterrupts() {
  struct sigaction defer{};
  defer.sa_handler = [](int /*signal*/) { interrupted = 1; };
  defer.sa_flags = SA_RESTART;
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &previous_[i]);
    if (previous_[i].sa_handler != SIG_IGN) sigaction(kSignals[i], &defer, nullptr);  // nohup.
  }
}

absl::Status DeferInterrupts::Check() {
  return interrupted != 0 ? RunError("interrupted") : absl::OkStatus();
}

DeferInterrupts::~DeferInterrupts() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
}

}  // namespace keel
