#include "framework/verify/verify.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "framework/verify/trace.h"

namespace keel {
namespace {

constexpr int kSteps = 3;
constexpr double kLeastEps = 1e-4;
constexpr std::string_view kOneRank = "one rank";

struct Trial {
  std::string label;
  Config config;
};

absl::Status Set(Config& config, std::string_view key, const auto& value) {
  return config.Override(absl::StrCat(key, "=", value));
}

// The job as it is verified: short, with every step logged to a file.
absl::StatusOr<Config> Shorten(Config config, std::ostream& out) {
  if (!config.IsOverridden("run.dtype")) KEEL_RETURN_IF_ERROR(Set(config, "run.dtype", "float64"));
  if (!config.IsOverridden("trainer.steps") && !config.IsOverridden("trainer.epochs")) {
    KEEL_RETURN_IF_ERROR(Set(config, "trainer.steps", kSteps));
  }
  Config read = config;
  KEEL_ASSIGN_OR_RETURN(const Settings settings, Settings::Read(read));
  config.Erase("log");
  KEEL_RETURN_IF_ERROR(Set(config, "log.to", "jsonl"));
  KEEL_RETURN_IF_ERROR(Set(config, "run.peak_flops", 1));
  if (!config.IsOverridden("trainer.eval_examples")) {
    KEEL_RETURN_IF_ERROR(Set(config, "trainer.eval_examples", settings.loop.global_batch));
  }
  if (read.ResolvedJson("optimizer").value("eps", kLeastEps) < kLeastEps) {
    KEEL_RETURN_IF_ERROR(Set(config, "optimizer.eps", kLeastEps));
    out << "optimizer.eps is raised to 1e-4: Adam magnifies the rounding in a zero gradient.\n";
  }
  return config;
}

absl::StatusOr<Trial> MakeTrial(Config config, const std::string& layout) {
  for (const auto& [name, member] : kAxes) config.Erase(absl::StrCat("parallel.", name));
  config.Erase("parallel.zero");
  const std::string_view settings = layout == kOneRank ? std::string_view() : layout;
  for (std::string_view setting : absl::StrSplit(settings, ',', absl::SkipWhitespace())) {
    setting = absl::StripAsciiWhitespace(setting);
    const size_t equals = setting.find('=');
    if (equals == std::string_view::npos) {
      return InputError("--layout ", Quoted(layout), " is not of the form \"dp=2,sp=2\"");
    }
    const std::string_view key = absl::StripAsciiWhitespace(setting.substr(0, equals));
    const bool dotted = key.find('.') != std::string_view::npos;
    const char* section = key == "micro_batch_tokens" ? "trainer." : "parallel.";
    KEEL_RETURN_IF_ERROR(config.Override(absl::StrCat(dotted ? "" : section, setting)));
  }
  Config read = config;
  KEEL_RETURN_IF_ERROR(WithContext(Settings::Read(read).status(), "--layout " + Quoted(layout)));
  return Trial{Printable(layout), config};
}

std::vector<std::string> DefaultLayouts(const Layout& own) {
  std::vector<std::string> layouts = {"micro_batch_tokens=1", "dp=2", "sp=2", "sp=3",
                                      "dp=2,sp=2,micro_batch_tokens=1"};
  if (std::ranges::count(layouts, own.ToString()) == 0) layouts.push_back(own.ToString());
  return layouts;
}

absl::Status Record(Config config, const fs::path& folder, const Launcher& launch) {
  config.SetString("run.dir", folder.string());
  KEEL_ASSIGN_OR_RETURN(const Job job, Job::Load(config, Purpose::kTrain));
  return launch(Task::kTrace, job);
}

}  // namespace

absl::Status Verify(const Config& config, const VerifyRequest& request, const Launcher& launch,
                    std::ostream& out) {
  KEEL_ASSIGN_OR_RETURN(const Config shortened, Shorten(config, out));
  KEEL_ASSIGN_OR_RETURN(const Job job, Job::Load(shortened, Purpose::kTrain));
  const Settings& settings = job.settings;
  std::vector<Trial> trials;
  size_t width = std::string_view("layout").size();
  for (const std::string& layout :
       request.layouts.empty() ? DefaultLayouts(settings.parallel.layout) : request.layouts) {
    KEEL_ASSIGN_OR_RETURN(trials.emplace_back(), MakeTrial(shortened, layout));
    width = std::max(width, trials.back().label.size());
  }

  const bool exact = settings.engine.type == at::kDouble;
  const double tolerance = request.tolerance.value_or(exact ? 1e-10 : 1e-3);
  out << absl::StreamFormat(
             "%s of %s in %s, against one rank with one micro-batch.\n"
             "Largest relative differences; the tolerance is %g.\n\n",
             Counted(job.steps(), "step"), settings.engine.loss.name,
             TypeName(settings.engine.type), tolerance)
      << std::flush;

  Config alone = shortened;
  alone.Erase("parallel");
  KEEL_RETURN_IF_ERROR(Set(alone, "trainer.micro_batch_tokens", Options::kNoLimit));
  KEEL_ASSIGN_OR_RETURN(const ScratchFolder expected, ScratchFolder::Create());
  KEEL_RETURN_IF_ERROR(WithContext(Record(alone, expected.path(), launch), "on one rank"));

  absl::Status verdict;
  out << absl::StreamFormat("%-*s  %9s  %9s  %9s  %9s\n", width, "layout", "loss", "metrics",
                            "gradients", "weights");
  for (const auto& [label, trial] : trials) {
    KEEL_ASSIGN_OR_RETURN(const ScratchFolder actual, ScratchFolder::Create());
    KEEL_RETURN_IF_ERROR(WithContext(Record(trial, actual.path(), launch), label));
    KEEL_ASSIGN_OR_RETURN(const TraceDifference found,
                          CompareTraces(expected.path(), actual.path(), tolerance));
    out << absl::StreamFormat("%-*s  %9.1e  %9.1e  %9.1e  %9.1e  %s\n", width, label, found.loss,
                              found.metrics, found.gradients, found.weights,
                              found.first ? "DIFFERS" : "same")
        << std::flush;
    if (found.first) verdict.Update(RunError(label, " changes the numbers: ", *found.first));
  }
  if (verdict.ok()) out << "\nThe numbers are the same on every layout above.\n";
  return verdict;
}

}  // namespace keel
