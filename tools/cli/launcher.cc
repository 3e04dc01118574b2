#include "tools/cli/launcher.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <future>
#include <map>
#include <thread>

#include <absl/strings/numbers.h>

#include "framework/runtime/job/layout_checks.h"
#include "framework/runtime/job/memory.h"
#include "framework/runtime/job/thread_ranks.h"
#include "framework/runtime/launch/diagnosis.h"
#include "tools/cli/python_host.h"
#include "tools/cli/rank_process.h"
#include "tools/cli/signals.h"

namespace keel {
namespace {

// The running rank processes. The destructor kills and reaps any that are left.
class Processes {
 public:
  Processes(const Job& job, fs::path folder) : job_(job), folder_(std::move(folder)) {}
  Processes(const Processes&) = delete;
  Processes& operator=(const Processes&) = delete;
  ~Processes() {
    for (const auto& [pid, rank] : running_) kill(pid, SIGKILL);
    for (const auto& [pid, rank] : running_) waitpid(pid, nullptr, 0);
  }

  absl::Status Start(Task task, int rank) {
    std::vector<std::string> words = PythonHost();
    const std::string program = words.empty() ? "/proc/self/exe" : words.front();
    if (words.empty()) words.emplace_back("keel");
    words.insert(words.end(), {"rank", folder_.string(), absl::StrCat(static_cast<int>(task)),
                               absl::StrCat(rank)});
    std::vector<char*> argv(words.size() + 1);
    std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
    const pid_t parent = getpid();
    StopSignals::HoldBack();
    const pid_t pid = fork();
    if (pid != 0) StopSignals::LetThrough();
    if (pid < 0) return RunError("cannot start rank ", rank, ": ", std::strerror(errno));
    if (pid == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);

      if (getppid() == parent) execv(program.c_str(), argv.data());
      _exit(127);
    }
    running_[pid] = rank;
    return absl::OkStatus();
  }

  // Waits until every rank has succeeded or been interrupted. If one fails, returns its error at
  // once.
  absl::Status Wait(Task task) {
    absl::Status interruption;
    bool passed_on = false;
    while (!running_.empty()) {
      if (StopSignals::asked() && task != Task::kTrain) return absl::CancelledError("interrupted");
      if (StopSignals::insisted())
        return absl::CancelledError("interrupted again; this step is not saved");
      if (StopSignals::asked() && !std::exchange(passed_on, true)) {
        for (const auto& [pid, rank] : running_) kill(pid, SIGUSR1);
      }
      int outcome = 0;
      const auto ended = running_.extract(waitpid(-1, &outcome, WNOHANG));
      if (ended.empty()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        continue;
      }
      if (WIFEXITED(outcome) && WEXITSTATUS(outcome) == StopSignals::kEarlyExit)
        return absl::CancelledError(task == Task::kTrain ? "interrupted before the first step"
                                                         : "interrupted");
      absl::Status status = StatusOf(ended.mapped(), outcome);
      if (!status.ok() && !IsInterruption(status)) return status;
      interruption.Update(status);
    }
    return interruption;
  }

 private:
  absl::Status StatusOf(int rank, int outcome) const {
    if (WIFEXITED(outcome)) {
      const auto exit = static_cast<RankExit>(WEXITSTATUS(outcome));
      const absl::StatusOr<std::string> message = ReadFile(ErrorFile(folder_, rank));
      if (exit == RankExit::kDone) return absl::OkStatus();
      if (!message.ok())
        return RunError("rank ", rank, " exited with status ", WEXITSTATUS(outcome), " ",
                        When(rank));
      if (exit == RankExit::kBadInput) return InputError(*message);
      return exit == RankExit::kInterrupted ? absl::CancelledError(*message) : RunError(*message);
    }
    const int signal = WTERMSIG(outcome);
    return RunError(
        "rank ", rank, " died of signal ", signal, " (", strsignal(signal), ") ", When(rank),
        signal == SIGKILL ? ". That is also how the system ends a process that is out of memory. " +
                                MemoryAdvice(job_)
                          : "");
  }

  std::string When(int rank) const {
    int64_t step = 0;
    return During(absl::SimpleAtoi(ReadFile(StepFile(folder_, rank)).value_or(""), &step) ? step
                                                                                          : 0);
  }

  const Job& job_;
  fs::path folder_;
  std::map<pid_t, int> running_;
};

}  // namespace

absl::Status CheckHostFitsRanks(const Settings& settings) {
  const Layout& layout = settings.parallel.layout;
  if (!LacksDevices(settings)) return CheckLocalRanks(layout);
  return InputError("the layout ", layout.ToString(), " needs ", layout.ranks(),
                    " GPUs, and this machine has ", settings.engine.device_kind->Count(),
                    "; with parallel.backend=gloo, ranks can share one, slowly");
}

absl::Status LaunchLocalRanks(Task task, const Job& job) {
  KEEL_ASSIGN_OR_RETURN(const ScratchFolder folder, ScratchFolder::Create());
  KEEL_RETURN_IF_ERROR(WriteFile(JobFile(folder.path()), job.resolved_config));
  KEEL_RETURN_IF_ERROR(WriteFile(OwnerFile(folder.path()), job.owner.token()));
  // A parent can leave SIGCHLD ignored, and the ranks' exit statuses would then be lost.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  Processes processes(job, folder.path());
  for (int rank = 0; rank < job.settings.parallel.layout.ranks(); ++rank) {
    KEEL_RETURN_IF_ERROR(processes.Start(task, rank));
  }
  return processes.Wait(task);
}

absl::Status LaunchThreadsUntilAsked(Task task, const Job& job) {
  PrepareRankProcess(job.settings);
  std::packaged_task<absl::Status()> work([task, job] { return LaunchThreads(task, job); });
  std::future<absl::Status> outcome = work.get_future();
  std::thread(std::move(work)).detach();
  while (outcome.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    if (StopSignals::asked()) return absl::CancelledError("interrupted");
  }
  return outcome.get();
}

}  // namespace keel
