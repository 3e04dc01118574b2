// Runs the real `keel` command.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "framework/output/loggers/metrics.h"
#include "tests/support/host/testing.h"

namespace keel {

struct Finished {
  int status = 0;  // The exit status, or 128 plus the signal.
  std::string out;
  std::string err;
};

// The limit is far beyond what anything takes, and far below the ranks' own time-out.
bool Eventually(const std::function<bool()>& condition);

bool IsRunning(pid_t pid);

// A running command. Its temporary files go to `folder`/tmp.
class Command {
 public:
  // Works in `folder`. `terminal` gives it one for its standard output.
  Command(const fs::path& folder, const std::vector<std::string>& arguments, bool terminal = false);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  ~Command();

  pid_t pid() const { return pid_; }
  std::vector<pid_t> Children() const;
  Finished Wait();

 private:
  TestFolder outputs_;
  Descriptor terminal_;
  pid_t pid_ = 0;
};

// A folder with kTinyJob as job.toml, and its rows.
class CommandTest : public testing::Test {
 protected:
  CommandTest();

  // The arguments have spaces between them.
  static std::vector<std::string> Words(std::string_view arguments);
  Finished Keel(std::string_view arguments) const;
  // Fails the test unless the command succeeds. Returns its output.
  std::string MustKeel(std::string_view arguments) const;
  std::vector<Metrics> MetricsOf(const fs::path& run) const;
  // How many whole lines a run has logged so far.
  int64_t LinesOf(const fs::path& run) const;
  // Whether two finished runs have the same weights and log, bit for bit.
  testing::AssertionResult SameRuns(const fs::path& actual, const fs::path& expected) const;

  // Overrides for a trainer that does `fault` on one rank as it starts a step.
  static std::string Faulty(std::string_view fault, int rank, int step);

  TestFolder folder_;
};

}  // namespace keel
