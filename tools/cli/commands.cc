#include "tools/cli/commands.h"

#include <cstdlib>
#include <iostream>

#include <torch/version.h>

#include "framework/checkpoint/run_folder.h"
#include "framework/data/inspect.h"
#include "framework/logging/status_line.h"
#include "framework/verify/verify.h"
#include "tools/cli/banner.h"
#include "tools/cli/launcher.h"

namespace keel {
namespace {

absl::StatusOr<Config> LoadConfig(const ConfigArguments& arguments) {
  KEEL_ASSIGN_OR_RETURN(Config config, Config::Load(arguments.file, arguments.overrides));
  if (!config.Section("run").Has("dir")) {
    const fs::path dir = "runs" / arguments.file.stem();
    config.SetString("run.dir", dir.string());
  }
  return config;
}

absl::StatusOr<Job> LoadJob(const ConfigArguments& arguments, Purpose purpose) {
  KEEL_ASSIGN_OR_RETURN(const Config config, LoadConfig(arguments));
  return Job::Load(config, purpose);
}

// One rank needs no second process.
absl::Status Run(Task task, Job& job) {
  if (job.settings.parallel.layout.ranks() > 1) return LaunchLocalRanks(task, job);
  PrepareRankProcess(job.settings);
  return Rank(0, {}).Run(task, job);
}

}  // namespace

absl::Status TrainCommand(const ConfigArguments& arguments) {
  KEEL_ASSIGN_OR_RETURN(Job job, LoadJob(arguments, Purpose::kTrain));
  KEEL_RETURN_IF_ERROR(CheckLaunch(job.settings));
  const fs::path dir = job.settings.run.dir;
  if (dir.empty()) return InputError("run.dir is empty");
  KEEL_ASSIGN_OR_RETURN(const RunFolder folder, RunFolder::Start(dir, job.resolved_config));
  if (!folder.earlier_attempt().empty()) {
    job.notes.push_back("starting again; the unfinished run's log is kept in " +
                        folder.earlier_attempt().string());
  }
  std::cout << Banner(job, Purpose::kTrain) << std::endl;
  KEEL_RETURN_IF_ERROR(Run(Task::kTrain, job));
  std::cout << "The final weights are in " << Printable(ModelFolderOfRun(dir).string()) << "\n";
  return absl::OkStatus();
}

absl::Status EvalCommand(const ConfigArguments& arguments) {
  KEEL_ASSIGN_OR_RETURN(Job job, LoadJob(arguments, Purpose::kEvaluate));
  KEEL_RETURN_IF_ERROR(CheckLaunch(job.settings));
  const fs::path& dir = job.settings.run.dir;
  const absl::StatusOr<fs::path> trained = FinishedModelOfRun(dir);
  std::error_code ignored;
  if (trained.ok() && !fs::equivalent(*trained, job.model.folder(), ignored)) {
    job.notes.push_back(absl::StrCat("this is not the model trained in ", dir.string(),
                                     "; for that one, add model.path=", dir.string()));
  }
  std::cerr << Banner(job, Purpose::kEvaluate) << "\n";
  return Run(Task::kEvaluate, job);
}

absl::Status VerifyCommand(const ConfigArguments& arguments,
                           const std::vector<std::string>& layouts,
                           std::optional<double> tolerance) {
  KEEL_ASSIGN_OR_RETURN(const Config config, LoadConfig(arguments));
  const DeferInterrupts until_the_traces_are_removed;
  return Verify(config, {layouts, tolerance}, LaunchLocalRanks, std::cout);
}

absl::Status InspectCommand(const ConfigArguments& arguments, bool json, int64_t count) {
  KEEL_ASSIGN_OR_RETURN(Job job, LoadJob(arguments, Purpose::kInspect));
  if (json) {
    PrintExamplesAsJson(job.train.examples, std::cout);
    if (job.train.truncated_rows + job.train.dropped_rows > 0) {
      std::cerr << Summary(job.train) << "\n";
    }
    return absl::OkStatus();
  }
  // Rows of ids need no tokenizer, and are shown as ids where none loads.
  const Tokenizer* tokenizer = job.GetTokenizer().value_or(nullptr);
  PrintExamples(job.train, tokenizer, job.settings.loop.trainer->ResponseColumns(job.settings.data),
                count, IsTerminal(stdout) && std::getenv("NO_COLOR") == nullptr, std::cout);
  return absl::OkStatus();
}

std::string Version() { return "Keel " KEEL_VERSION " (libtorch " TORCH_VERSION ")"; }

}  // namespace keel
