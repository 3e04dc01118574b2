#include "tests/support/host/command.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include <absl/strings/str_split.h>

#include "framework/logging/logger.h"
#include "tests/support/host/rows.h"

namespace keel {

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

}  // namespace keel
