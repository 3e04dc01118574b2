// The `keel` command line.

#include <iostream>

#include <CLI/CLI.hpp>

#include "framework/base/text.h"
#include "framework/checkpoint/run_folder.h"
#include "framework/job/guarded.h"
#include "tools/cli/commands.h"

namespace keel {
namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", Version());
    app_.require_subcommand(0, 1);
    app_.footer("Exit status: 0 for success, 2 for a wrong command line, config or file, else 1.");

    AddJob("train", "Train, on as many local ranks as the layout has",
           [this] { return TrainCommand(config_); });
    AddJob("eval", "Evaluate on data.eval, and print the metrics as JSON",
           [this] { return EvalCommand(config_); });

    CLI::App* verify = AddJob("verify", "Check that other layouts give one rank's numbers",
                              [this] { return VerifyCommand(config_, layouts_, tolerance_); });
    verify
        ->add_option("--layout", layouts_, "As in \"dp=2,sp=2,micro_batch_tokens=64\"; repeatable")
        ->allow_extra_args(false);
    verify->add_option("--tolerance", tolerance_, "Relative; 1e-10 in float64, otherwise 1e-3")
        ->check(CLI::NonNegativeNumber);

    CLI::App* inspect = AddJob("inspect", "Show examples with their scored tokens",
                               [this] { return InspectCommand(config_, json_, count_); });
    inspect->add_flag("--json", json_, "Print every example's ids, a line each");
    inspect->add_option("--count", count_, "How many to show")->check(CLI::NonNegativeNumber);

    CLI::App* exports = Add("export", "Write a run's model as a Hugging Face folder",
                            [this] { return ExportRun(run_, out_); });
    exports->add_option("RUN_DIR", run_, "A finished run")->required();
    exports->add_option("OUT_DIR", out_, "A new or empty folder")->required();

    CLI::App* list = Add("list", "List the registered modules and their options",
                         [this] { return ListCommand(kind_, name_); });
    list->add_option("KIND", kind_, "Such as loss; config lists the general keys");
    list->add_option("NAME", name_, "One module");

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
    command->add_option("CONFIG", config_.file, "A TOML file")->required();
    command->add_option("OVERRIDES", config_.overrides, "As in optimizer.lr=1e-4");
    return command;
  }

  CLI::App app_{"Trains language models. The layout changes the speed, never the numbers.", "keel"};
  std::vector<std::string> names_;
  Action chosen_;

  ConfigArguments config_;
  std::vector<std::string> layouts_;
  std::optional<double> tolerance_;
  bool json_ = false;
  int64_t count_ = 3;
  fs::path run_;
  fs::path out_;
  std::string kind_;
  std::string name_;
  int task_ = 0;
  int index_ = 0;
};

}  // namespace
}  // namespace keel

int main(int argc, char** argv) {
  absl::Status status = keel::Guarded([&] { return keel::CommandLine().Run(argc, argv); });
  if (!std::cout.flush()) status.Update(keel::RunError("cannot write to standard output"));
  if (status.ok()) return 0;
  std::cerr << "keel: " << keel::Printable(status.message()) << "\n";
  return keel::IsInputError(status) ? keel::kBadInput : keel::kFailed;
}
