#include "tools/cli/commands.h"

#include <cstdlib>
#include <iostream>

#include <torch/version.h>

#include "framework/data/inspect.h"
#include "framework/logging/status_line.h"
#include "framework/run/run_folder.h"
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

// A reader that has gone, as in `keel train ... | head`, must not end the work. Ranks inherit this.
void OutliveTheConsole() { static_cast<void>(std::signal(SIGPIPE, SIG_IGN)); }

// One rank needs no second process.
absl::Status Run(Task task, Job& job) {
  if (job.settings.parallel.layout.ranks() > 1) return LaunchLocalRanks(task, job);
  PrepareRankProcess(job.settings);
  return Rank(0, {}).Run(task, job);
}

}  // namespace

absl::Status TrainCommand(const ConfigArguments& arguments) {
  OutliveTheConsole();
  KEEL_ASSIGN_OR_RETURN(Job job, LoadJob(arguments, Purpose::kTrain));
  KEEL_RETURN_IF_ERROR(CheckLocalRanks(job.settings.parallel.layout));
  const fs::path dir = job.settings.run.dir;
  if (dir.empty()) return InputError("run.dir is empty");
  KEEL_ASSIGN_OR_RETURN(const RunFolder folder, RunFolder::Start(dir, job.resolved_config));
  if (!folder.earlier_attempt().empty()) {
    job.notes.push_back("starting again; the unfinished run's log is kept in " +
                        folder.earlier_attempt().string());
  }
  std::cout << Banner(job, Purpose::kTrain) << "\n" << std::flush;
  KEEL_RETURN_IF_ERROR(Run(Task::kTrain, job));
  std::cout << "The final weights are in " << Printable(ModelFolderOfRun(dir).string()) << "\n"
            << std::flush;
  std::cout.clear();  // The result is the run folder, whatever became of the console.
  return absl::OkStatus();
}

absl::Status PrepareCommand(const ConfigArguments& arguments) {
  KEEL_ASSIGN_OR_RETURN(const Job job, LoadJob(arguments, Purpose::kPrepare));
  std::cout << "train      " << Summary(job.train) << "\n";
  if (job.eval.examples.size() > 0) std::cout << "eval       " << Summary(job.eval) << "\n";
  for (const std::string& note : job.notes) std::cout << "note       " << Printable(note) << "\n";
  std::cout << "The tokens are in " << Printable(job.settings.data.cache_folder.string())
            << ". With that and the Hugging Face cache, the job runs under HF_HUB_OFFLINE=1.\n";
  return absl::OkStatus();
}

absl::Status EvalCommand(const ConfigArguments& arguments) {
  KEEL_ASSIGN_OR_RETURN(Job job, LoadJob(arguments, Purpose::kEvaluate));
  KEEL_RETURN_IF_ERROR(CheckLocalRanks(job.settings.parallel.layout));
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

absl::Status VerifyCommand(const ConfigArguments& arguments, const VerifyArguments& verify) {
  OutliveTheConsole();
  KEEL_ASSIGN_OR_RETURN(const Config config, LoadConfig(arguments));
  // From the first run on there are traces, as large as the model, to remove.
  std::optional<DeferInterrupts> deferred;
  const auto launch = [&](Task task, const Job& job) {
    if (!deferred) deferred.emplace();
    return LaunchLocalRanks(task, job);
  };
  KEEL_RETURN_IF_ERROR(
      Verify(config, {verify.layouts, verify.tolerance, verify.shrink}, launch, std::cout));
  return DeferInterrupts::Check();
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
  PrintExamples(job.train, tokenizer,
                job.settings.data.ResponseColumns(job.settings.loop.trainer->responses()), count,
                IsTerminal(stdout) && std::getenv("NO_COLOR") == nullptr, std::cout);
  return absl::OkStatus();
}

std::string Version() { return "Keel " KEEL_VERSION " (libtorch " TORCH_VERSION ")"; }

}  // namespace keel
