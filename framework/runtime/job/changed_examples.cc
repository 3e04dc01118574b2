#include "framework/runtime/job/changed_examples.h"

#include <vector>

#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/text.h"
#include "framework/input/tokenizer/files.h"
#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/job/save_model.h"

namespace keel {
namespace {

// Returns the [data] section's values by key, with the paths of data.train made absolute.
Json DataOptionsIn(Config config) {
  const std::vector<std::string> train = config.Section("data").Paths("train", "");
  Json options = config.TakeUndeclared("data");
  options["train"] = train;
  return options;
}

absl::StatusOr<std::vector<std::string>> ChangedDataOptions(const Job& job) {
  const fs::path file = job.settings.run.dir / kConfigFile;
  KEEL_ASSIGN_OR_RETURN(const Config stored_config, Config::Load(file));
  KEEL_ASSIGN_OR_RETURN(const Config own_config, Config::Parse(job.resolved_config, file));
  Json stored = DataOptionsIn(stored_config);
  Json own = DataOptionsIn(own_config);
  std::vector<std::string> changed;
  for (const Declaration& option : job.options) {
    if (!option.key.starts_with("data.")) continue;
    const std::string name(absl::StripPrefix(option.key, "data."));
    if (name == "eval" || name.starts_with("cache_") || name == "shuffle" || name == "weights")
      continue;
    // An option that is newer than the run has changed only if this job sets it.
    if (stored.contains(name) ? stored[name] != own[name] : option.value != option.fallback)
      changed.push_back(option.key);
  }
  return changed;
}

// The checkpoint's copy of a file is either the source's, or the one that saving a model writes.
std::vector<std::string> ChangedTokenizerFiles(const Job& job, const Checkpoint& checkpoint) {
  const std::map<std::string, std::string> saved = ModelFiles(job);
  std::vector<std::string> changed;
  for (const char* name : kTokenizerFiles) {
    const std::string stored =
        ReadFile(checkpoint.folder() / kModelFilesPrefix / name).value_or("");
    const std::string source =
        job.tokenizer_folder.empty() ? "" : ReadFile(job.tokenizer_folder / name).value_or("");
    if (stored != source && !(saved.contains(name) && stored == saved.at(name)))
      changed.emplace_back(name);
  }
  return changed;
}

}  // namespace

std::string ExplainChangedExamples(const Job& job, const Checkpoint& checkpoint) {
  const absl::StatusOr<std::vector<std::string>> options = ChangedDataOptions(job);
  std::vector<std::string> changed = options.value_or(std::vector<std::string>());
  for (const std::string& file : ChangedTokenizerFiles(job, checkpoint)) changed.push_back(file);
  std::string text;
  if (!changed.empty()) {
    text = absl::StrCat("Since the run last started, ", ListOf(changed, "and"),
                        changed.size() == 1 ? " has" : " have", " changed. ");
  } else if (options.ok()) {
    text = "The data's paths, its options and the tokenizer are the same as the run's. ";
  }
  return text +
         "If you changed nothing that affects the rows, a fix in a newer Keel may have changed the "
         "tokens of the same files; the Keel that started the run can then finish it on the old "
         "tokens. "
         "Allowing a change of data keeps the weights and the optimizer's state, and reads the "
         "data from its beginning.";
}

}  // namespace keel
