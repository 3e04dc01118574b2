#include "tools/cli/command_line.h"

#include <iostream>

#include <CLI/CLI.hpp>

#include "framework/compute/collectives/layout.h"
#include "framework/core/base/shrunken_files.h"
#include "framework/core/base/text.h"
#include "framework/output/html/report.h"
#include "framework/runtime/checkpoint/export.h"
#include "framework/runtime/job/guarded.h"
#include "tools/cli/commands.h"

namespace keel {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", Version());
    app_.require_subcommand(0, 1);
    app_.footer(
        "Exit status: 0 for success, 2 for a wrong command line, config or file, 1 for any other "
        "failure.");

    AddJob("train", "Train a model, on as many ranks as [parallel] asks for",
           [this] { return TrainCommand(config_); });
    AddJob("prepare", "Download the models and tokenise the data, without starting ranks",
           [this] { return PrepareCommand(config_); });
    AddJob("eval", "Evaluate on data.eval, and print the metrics as JSON",
           [this] { return EvalCommand(config_); })
        ->get_option("CONFIG")
        ->description(
            "The job's TOML config file, or a run folder or checkpoint folder to evaluate with the "
            "run's own config");

    CLI::App* generate =
        AddJob("generate", "Sample responses to prompts, and print them as JSON lines",
               [this] { return GenerateCommand(config_, generate_); });
    generate->get_option("CONFIG")->description(
        "The job's TOML config file, or a run folder or checkpoint folder to sample from with the "
        "run's own config");
    CLI::Option* split = generate
                             ->add_option("--split", generate_.split,
                                          "Whether the prompts come from data.train or data.eval")
                             ->check(CLI::IsMember({"train", "eval"}))
                             ->capture_default_str();
    generate
        ->add_option(
            "--prompt", generate_.prompt,
            "One prompt to answer instead of the data's. With data.as_chat it is a user's turn")
        ->excludes(split);

    CLI::App* verify =
        AddJob("verify", "Check that parallel layouts give the same results as one rank",
               [this] { return VerifyCommand(config_, verify_); });
    verify
        ->add_option(
            "--layout", verify_.layouts,
            "A layout to check, such as \"dp=2,zero=3,micro_batch_tokens=64\". May be repeated")
        ->allow_extra_args(false);
    verify
        ->add_option("--tolerance", verify_.tolerance,
                     "The largest relative difference that passes. The default is 1e-10 in "
                     "float64, 1e-3 in float32, and 0.2 in bfloat16")
        ->check(CLI::NonNegativeNumber);
    verify->add_flag("--shrink,!--no-shrink", verify_.shrink,
                     "Whether to check a scaled-down model and rows. By default, only a job that "
                     "is too big for the memory is shrunk");
    verify->add_flag(
        "--json", verify_.json,
        "Print each layout's differences as a line of JSON, and the table on standard error");

    CLI::App* plan =
        AddJob("plan", "Estimate the memory and speed of each parallel layout, best first",
               [this]() -> absl::Status {
                 KEEL_ASSIGN_OR_RETURN(plan_.memory_bytes, ParseBytes(memory_));
                 return PlanCommand(config_, plan_);
               });
    plan->add_option("--ranks", plan_.ranks,
                     "The number of ranks to plan for. The default is that of the config's layout")
        ->check(CLI::Range(1, Layout::kMostRanks));
    plan->add_option("--memory", memory_, "The memory of each rank, such as 80GB or 24GiB")
        ->required();
    plan->add_option("--margin", plan_.margin,
                     "The fraction of the memory to leave free, for fragmentation, libraries and "
                     "the estimate's error")
        ->check(CLI::Range(0.0, 0.9))
        ->capture_default_str();
    plan->add_option("--ranks-per-node", plan_.ranks_per_node, "The number of ranks on each host")
        ->check(CLI::Range(1, 1024))
        ->capture_default_str();
    plan->add_option("--flops-per-byte", plan_.flops_per_byte,
                     "The cost of communication: how many FLOPs a rank computes in the time it "
                     "takes to send one byte within a node")
        ->check(CLI::NonNegativeNumber)
        ->capture_default_str();
    plan->add_option("--network-slowdown", plan_.network_slowdown,
                     "How many times as long a byte takes between nodes as within one")
        ->check(CLI::Range(1.0, 1e6))
        ->capture_default_str();
    plan->add_option("--mfu", plan_.mfu,
                     "The fraction of its peak FLOP/s at which a rank computes, for the hours")
        ->check(CLI::Range(0.001, 1.0))
        ->capture_default_str();
    plan->add_option("--examples", plan_.examples,
                     "The number of training examples, for the hours of a job that counts epochs")
        ->check(CLI::Range(int64_t{1}, Options::kNoLimit));
    plan->add_flag("--all", plan_.all, "Show every layout, including those that do not fit");
    plan->add_flag("--json", plan_.json, "Print every layout as a line of JSON");

    CLI::App* inspect =
        AddJob("inspect", "Show training examples, and which of their tokens the loss sees",
               [this] { return InspectCommand(config_, json_, count_); });
    inspect->add_flag("--json", json_, "Print every example's token ids as a line of JSON");
    inspect->add_option("--count", count_, "The number of examples to show")
        ->check(CLI::NonNegativeNumber);

    CLI::App* exports =
        Add("export", "Write a run's model as a Hugging Face folder", [this]() -> absl::Status {
          KEEL_ASSIGN_OR_RETURN(export_.shard_bytes, ParseBytes(shard_size_));
          return Export(export_, std::cerr);
        });
    exports
        ->add_option("RUN_DIR", export_.source,
                     "A run folder, one of its checkpoint folders, or a PEFT adapter's folder")
        ->required();
    exports->add_option("OUT_DIR", export_.out, "The folder to write, which must be new or empty")
        ->required();
    CLI::Option* step = exports->add_option(
        "--step", export_.step,
        "The step of the checkpoint to export. The default is the final model, or "
        "else the newest intact checkpoint");
    exports
        ->add_flag("--best", export_.best, "Export the checkpoint that checkpoint.keep_best kept")
        ->excludes(step);
    CLI::Option* adapter = exports->add_flag(
        "--adapter", export_.adapter,
        "Write a LoRA adapter as a PEFT folder, instead of merging it into its base model");
    exports
        ->add_option("--base", export_.base,
                     "The folder or hub id of the model with the frozen weights, if it has moved")
        ->excludes(adapter);
    exports
        ->add_option("--dtype", export_.type,
                     "The dtype of the exported weights. The default is the dtype that was saved")
        ->check(CLI::IsMember({"float32", "float64", "bfloat16", "float16"}));
    exports
        ->add_option("--shard-size", shard_size_,
                     "The size above which the weights are split into several files")
        ->capture_default_str();

    CLI::App* report =
        Add("report", "Write an HTML page that plots and compares the metrics of runs",
            [this]() -> absl::Status {
              KEEL_RETURN_IF_ERROR(WriteReport(runs_, page_));
              std::cout << "The report is " << Printable(page_.string()) << "\n";
              return absl::OkStatus();
            });
    report
        ->add_option("RUN_DIR", runs_,
                     "One or more run folders, or folders that hold runs. Each run is compared "
                     "with the first")
        ->required();
    report->add_option("--out", page_, "The HTML file to write")->capture_default_str();

    CLI::App* list = Add("list", "List the registered modules and their options",
                         [this] { return ListCommand(kind_, name_, plugins_); });
    list->add_option("KIND", kind_,
                     "A kind of module, such as loss, or \"config\" for the general config keys");
    list->add_option("NAME", name_, "The one module to show or, after \"config\", the one section");
    list->add_option("--plugin", plugins_,
                     "A plugin to load, so that its modules are listed too. May be repeated")
        ->allow_extra_args(false);

    CLI::App* new_loss = Add("new-loss", "Write a plugin project for a new loss",
                             [this] { return NewLossCommand(name_, scope_, in_python_); });
    new_loss->add_option("NAME", name_, "The name of the loss, and of the folder to create")
        ->required();
    new_loss
        ->add_option("--scope", scope_,
                     "Whether each value of the loss depends on one token, on one example, or on "
                     "the whole batch")
        ->check(CLI::IsMember({"token", "sequence", "batch"}))
        ->capture_default_str();
    new_loss->add_flag("--python", in_python_, "Write the loss in Python instead of C++");

    Add("doctor", "Check this machine: its devices, back ends and fast kernels", DoctorCommand);

    CLI::App* rank =
        Add("rank", "", [this]() -> absl::Status { RankCommand(run_, task_, index_); });
    rank->group("");  // Only the launcher calls it.
    rank->add_option("FOLDER", run_)->required();
    rank->add_option("TASK", task_)->required();
    rank->add_option("INDEX", index_)->required();
  }

  absl::Status Run(int argc, char** argv) {
    if (argc > 1 && argv[1][0] != '-' && std::ranges::count(names_, argv[1]) == 0) {
      return InputError("unknown command ", Quoted(argv[1]), DidYouMean(argv[1], names_),
                        " (see keel --help)");
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return absl::OkStatus();
    } catch (const CLI::ParseError& error) {
      return InputError(error.what(), " (see keel --help)");
    }
    if (chosen_) return chosen_();
    std::cerr << app_.help();
    return InputError("a command is required");
  }

 private:
  using Action = std::function<absl::Status()>;

  CLI::App* Add(const std::string& name, const std::string& help, Action action) {
    names_.push_back(name);
    return app_.add_subcommand(name, help)->callback([this, action = std::move(action)] {
      chosen_ = action;
    });
  }

  CLI::App* AddJob(const std::string& name, const std::string& help, Action action) {
    CLI::App* command = Add(name, help, std::move(action));
    command->add_option("CONFIG", config_.file, "The job's TOML config file")->required();
    command->add_option("OVERRIDES", config_.overrides,
                        "Settings that override the file, such as optimizer.lr=1e-4");
    return command;
  }

  CLI::App app_{"Trains language models. The layout changes the speed, never the numbers.", "keel"};
  std::vector<std::string> names_;
  Action chosen_;

  ConfigArguments config_;
  GenerateArguments generate_;
  VerifyArguments verify_;
  PlanArguments plan_;
  std::string memory_;
  bool json_ = false;
  int64_t count_ = 3;
  fs::path run_;
  ExportRequest export_;
  std::string shard_size_ = "5GB";
  std::vector<fs::path> runs_;
  fs::path page_ = "report.html";
  std::string kind_;
  std::string name_;
  std::vector<std::string> plugins_;
  std::string scope_ = "token";
  bool in_python_ = false;
  int task_ = 0;
  int index_ = 0;
};

}  // namespace

int RunCommandLine(int argc, char** argv) {
  ExitIfAMappedFileShrinks();
  absl::Status status = Guarded([&] { return CommandLine().Run(argc, argv); });
  if (!std::cout.flush()) status.Update(RunError("cannot write to standard output"));
  return Conclude(status);
}

}  // namespace keel
