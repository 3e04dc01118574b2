#include "tests/support/host/command.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>

#include <absl/strings/str_split.h>

#include "framework/output/loggers/logger.h"
#include "tests/support/host/rows.h"

namespace keel {

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

bool IsRunning(pid_t pid) {
  const std::string stat = ReadFile(absl::StrCat("/proc/", pid, "/stat")).value_or("");
  return !stat.empty() && stat.find(") Z ") == std::string::npos;
}

Command::Command(const fs::path& folder, const std::vector<std::string>& arguments, bool terminal) {
  fs::path out = outputs_.Write("out", "");
  const fs::path err = outputs_.Write("err", "");
  if (terminal) {
    terminal_ = Descriptor(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    KEEL_CHECK(grantpt(terminal_.get()) == 0 && unlockpt(terminal_.get()) == 0);
    out = ptsname(terminal_.get());
  }
  Must(CreateFolders(folder / "tmp"));
  const ScopedVariable scratch("TMPDIR", folder / "tmp");
  const ScopedVariable cache("XDG_CACHE_HOME", folder / "cache");
  const ScopedVariable offline("HF_HUB_OFFLINE", "1");
  const ScopedVariable kind("TERM", "xterm");
  const ScopedVariable threads("OMP_NUM_THREADS", "1");
  const std::string program = fs::read_symlink("/proc/self/exe").replace_filename("keel");
  std::vector<const char*> argv = {program.c_str()};
  for (const std::string& argument : arguments) argv.push_back(argument.c_str());
  argv.push_back(nullptr);

  pid_ = fork();
  KEEL_CHECK(pid_ >= 0);
  if (pid_ > 0) return;
  static_cast<void>(std::signal(SIGINT, SIG_DFL));  // A shell ignores it for background jobs.
  dup2(open(out.c_str(), O_WRONLY | O_NOCTTY), STDOUT_FILENO);
  dup2(open(err.c_str(), O_WRONLY), STDERR_FILENO);
  if (chdir(folder.c_str()) == 0) execv(argv[0], const_cast<char**>(argv.data()));
  _exit(127);
}

Command::~Command() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::vector<pid_t> Command::Children() const {
  std::vector<pid_t> children;
  for (const fs::directory_entry& process : fs::directory_iterator("/proc")) {
    std::ifstream stat(process.path() / "stat");
    pid_t pid = 0;
    pid_t parent = 0;
    std::string skipped;
    if (stat >> pid >> skipped >> skipped >> parent && parent == pid_) children.push_back(pid);
  }
  return children;
}

Finished Command::Wait() {
  Finished finished;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(terminal_.get(), buffer.data(), buffer.size())) > 0;) {
    finished.out.append(buffer.data(), count);
  }
  int outcome = 0;
  waitpid(std::exchange(pid_, 0), &outcome, 0);
  finished.status = WIFEXITED(outcome) ? WEXITSTATUS(outcome) : 128 + WTERMSIG(outcome);
  finished.out += Must(ReadFile(outputs_ / "out"));
  finished.err = Must(ReadFile(outputs_ / "err"));
  return finished;
}

CommandTest::CommandTest() {
  folder_.Write("job.toml", kTinyJob);
  folder_.Write("rows.jsonl", RaggedRows(8, 1));
}

std::vector<std::string> CommandTest::Words(std::string_view arguments) {
  return absl::StrSplit(arguments, ' ', absl::SkipEmpty());
}

Finished CommandTest::Keel(std::string_view arguments) const {
  return Command(folder_.path(), Words(arguments)).Wait();
}

std::string CommandTest::MustKeel(std::string_view arguments) const {
  const Finished finished = Keel(arguments);
  EXPECT_EQ(finished.status, 0) << arguments << "\n" << finished.err;
  return finished.out;
}

std::vector<Metrics> CommandTest::MetricsOf(const fs::path& run) const {
  return Must(ReadMetrics(folder_ / run / kMetricsFile));
}

int64_t CommandTest::LinesOf(const fs::path& run) const {
  return std::ranges::count(ReadFile(folder_ / run / kMetricsFile).value_or(""), '\n');
}

testing::AssertionResult CommandTest::SameRuns(const fs::path& actual,
                                               const fs::path& expected) const {
  const auto weights = [&](const fs::path& run) {
    return Must(ReadFile(folder_ / run / "model/model.safetensors"));
  };
  if (NumbersOf(MetricsOf(actual)) != NumbersOf(MetricsOf(expected)))
    return testing::AssertionFailure() << "the logs differ";
  return testing::AssertionResult(weights(actual) == weights(expected)) << "the weights differ";
}

std::string CommandTest::Faulty(std::string_view fault, int rank, int step) {
  const fs::path bin = fs::read_symlink("/proc/self/exe").parent_path();
  return absl::StrCat(" plugins=", (bin / "../lib/libkeel_test_faults.so").string(),
                      " trainer.name=faulty trainer.fault=", fault, " trainer.on_rank=", rank,
                      " trainer.at_step=", step, " ");
}

}  // namespace keel
