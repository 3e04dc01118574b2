#include "tools/cli/commands.h"

#include <cstdlib>
#include <iostream>

#include <torch/version.h>

#include "framework/core/base/status_line.h"
#include "framework/input/data/inspect.h"
#include "framework/output/run_folder/model_paths.h"
#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/verify/verify.h"
#include "tools/cli/banner.h"
#include "tools/cli/cluster_rank.h"
#include "tools/cli/launcher.h"
#include "tools/cli/prompts.h"
#include "tools/cli/python_host.h"
#include "tools/cli/rank_process.h"
#include "tools/cli/signals.h"
#include "tools/cli/train.h"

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

// In place of a config, `keel eval` and `keel generate` take a run folder, or the folder of its
// final model or of a checkpoint. That stands for the run's config with model.path set to the
// folder.
absl::StatusOr<Config> LoadEvalConfig(const ConfigArguments& arguments) {
  if (!IsFolder(arguments.file)) return LoadConfig(arguments);
  const fs::path model = fs::absolute(arguments.file);
  const fs::path run = RunOfModel(model);
  if (run.empty()) {
    return InputError(arguments.file.string(), " is not a run folder or a checkpoint in one; to ",
                      "use another model, give a config and set model.path");
  }
  KEEL_RETURN_IF_ERROR(CheckRunFormat(run));
  KEEL_ASSIGN_OR_RETURN(Config config, Config::Load(run / kConfigFile));
  config.SetString("run.dir", run.string());
  config.SetString("model.path", model.string());
  config.Erase("lora");  // The run's adapter is now that of model.path.
  for (const std::string& assignment : arguments.overrides)
    KEEL_RETURN_IF_ERROR(config.Override(assignment));
  return config;
}

// An option for sampling on the command line is meant for this command, whatever [sample.eval]
// says.
absl::StatusOr<Config> LoadSamplingConfig(const ConfigArguments& arguments) {
  KEEL_ASSIGN_OR_RETURN(Config config, LoadEvalConfig(arguments));
  for (const std::string key :
       {"responses", "max_tokens", "temperature", "top_k", "top_p", "min_p", "stop"}) {
    if (config.IsOverridden("sample." + key) && !config.IsOverridden("sample.eval." + key))
      config.Erase("sample.eval." + key);
  }
  return config;
}

absl::StatusOr<Job> LoadJob(const ConfigArguments& arguments, Purpose purpose) {
  KEEL_ASSIGN_OR_RETURN(const Config config, LoadConfig(arguments));
  return Job::Load(config, purpose);
}

// Turns two fatal signals into write errors. A closed pipe, as in `keel train ... | head`, must not
// end the job, and a file size limit should be reported like a full disk. Ranks inherit this.
void SurviveFailedWrites() {
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
}

absl::StatusOr<std::optional<OutsideLaunch>> LaunchToJoin(Config config) {
  if (!ReadJoinsOutsideLauncher(config.Section("run"))) return std::nullopt;
  StopWhenTorchrunEnds();  // This holds for a job of one rank too, which has nothing to join.
  auto launch = FindOutsideLaunch();
  if (launch.ok()) return launch;
  return InputError(launch.status().message(), "; run.launcher=local ignores these variables");
}

absl::Status RunWithoutTraining(Task task, const Config& config) {
  KEEL_ASSIGN_OR_RETURN(const std::optional<OutsideLaunch> launch, LaunchToJoin(config));
  if (launch) return RunClusterRank(task, config, *launch);
  KEEL_ASSIGN_OR_RETURN(Job job, Job::Load(config, PurposeOf(task)));
  KEEL_RETURN_IF_ERROR(CheckHostFitsRanks(job.settings));
  const fs::path& dir = job.settings.run.dir;
  if (FinishedModelOfRun(dir).ok() && !IsModelOfRun(job.settings.model.path, dir)) {
    job.notes.push_back(absl::StrCat("this is not the model trained in ", dir.string(),
                                     "; for that one, add model.path=", dir.string()));
  }
  PrintBanner(job, PurposeOf(task));
  if (job.settings.parallel.layout.ranks() > 1) {
    const StopSignals until_the_ranks_are_gone(StopSignals::Role::kLauncher);
    return LaunchLocalRanks(task, job);
  }
  PrepareRankProcess(job.settings);
  return Rank(0).Run(task, job);
}

}  // namespace

absl::Status TrainCommand(const ConfigArguments& arguments) {
  SurviveFailedWrites();
  KEEL_ASSIGN_OR_RETURN(const Config config, LoadConfig(arguments));
  KEEL_ASSIGN_OR_RETURN(const std::optional<OutsideLaunch> launch, LaunchToJoin(config));
  if (launch) return RunClusterRank(Task::kTrain, config, *launch);
  KEEL_ASSIGN_OR_RETURN(Job job, Job::Load(config, Purpose::kTrain));
  return TrainLocally(job);
}

absl::Status PrepareCommand(const ConfigArguments& arguments) {
  KEEL_ASSIGN_OR_RETURN(const Job job, LoadJob(arguments, Purpose::kPrepare));
  std::cout << Labelled("train", Summary(job.train)) << "\n";
  if (job.evaluated().examples.size() > 0)
    std::cout << Labelled("eval", Summary(job.evaluated())) << "\n";
  for (const std::string& note : job.notes) std::cout << Labelled("note", note) << "\n";
  std::cout << "The tokens are in " << Printable(job.settings.data.cache_folder.string())
            << ". With that and the Hugging Face cache, the job runs under HF_HUB_OFFLINE=1.\n";
  return absl::OkStatus();
}

absl::Status EvalCommand(const ConfigArguments& arguments) {
  KEEL_ASSIGN_OR_RETURN(const Config config, LoadSamplingConfig(arguments));
  return RunWithoutTraining(Task::kEvaluate, config);
}

absl::Status GenerateCommand(const ConfigArguments& arguments, const GenerateArguments& generate) {
  KEEL_ASSIGN_OR_RETURN(Config config, LoadSamplingConfig(arguments));
  KEEL_ASSIGN_OR_RETURN(const ScratchFolder scratch, ScratchFolder::Create());
  KEEL_RETURN_IF_ERROR(SetPrompts(generate, scratch.path(), config));
  return RunWithoutTraining(Task::kGenerate, config);
}

absl::Status VerifyCommand(const ConfigArguments& arguments, const VerifyArguments& verify) {
  SurviveFailedWrites();
  KEEL_ASSIGN_OR_RETURN(const Config config, LoadConfig(arguments));
  // From the first launch on, catch signals so that the traces, which are as large as the model,
  // are removed before the process exits.
  std::optional<StopSignals> deferred;
  const auto launch = [&](Task task, const Job& job) {
    if (!deferred) deferred.emplace(StopSignals::Role::kLauncher);
    // Under Python, each new process would take seconds to import PyTorch.
    if (PythonHost().empty() || !job.settings.engine.device_kind->is_host())
      return LaunchLocalRanks(task, job);
    return LaunchThreadsUntilAsked(task, job);
  };
  const VerifyRequest request = {verify.layouts, verify.tolerance, verify.shrink,
                                 verify.json ? &std::cout : nullptr};
  KEEL_RETURN_IF_ERROR(Verify(config, request, launch, verify.json ? std::cerr : std::cout));
  return StopSignals::asked() ? RunError("interrupted") : absl::OkStatus();
}

absl::Status InspectCommand(const ConfigArguments& arguments, bool json, int64_t count) {
  KEEL_ASSIGN_OR_RETURN(Job job, LoadJob(arguments, Purpose::kInspect));
  for (const std::string& note : job.train.report.Notes("data.train")) {
    std::cerr << Labelled("note", note) << "\n";
  }
  if (json) {
    PrintExamplesAsJson(job.train.examples, std::cout);
    if (job.train.truncated_rows + job.train.dropped_rows > 0) {
      std::cerr << Summary(job.train) << "\n";
    }
    return absl::OkStatus();
  }
  // Rows of ids need no tokenizer, and are shown as ids where none loads.
  const Tokenizer* tokenizer = job.GetTokenizer().value_or(nullptr);
  PrintExamples(job.train, tokenizer, job.ResponseColumns(), count,
                IsTerminal(stdout) && std::getenv("NO_COLOR") == nullptr, std::cout);
  return absl::OkStatus();
}

int Conclude(const absl::Status& status) {
  if (status.ok()) return 0;
  std::cerr << absl::StrCat("keel: ", Printable(status.message()), "\n");
  return IsInputError(status) ? 2 : 1;
}

std::string Version() { return "Keel " KEEL_VERSION " (libtorch " TORCH_VERSION ")"; }

}  // namespace keel
