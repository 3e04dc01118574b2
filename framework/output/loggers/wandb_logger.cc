// Weights & Biases, through its Python client in a child process. wandb_script.py is the other end.

#include <cstdlib>
#include <random>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/child_process.h"
#include "framework/core/registry/registry.h"
#include "framework/output/loggers/best_effort_logger.h"
#include "framework/output/loggers/run_config.h"
#include "framework/output/loggers/wandb_script.h"

namespace keel {
namespace {

// Returns WANDB_RUN_ID if it is set, or else the id in `file`, or else a new id. It also writes the
// id to `file`, so that a resumed job continues the same W&B run.
absl::StatusOr<std::string> KeepRunId(const fs::path& file) {
  const char* given = std::getenv("WANDB_RUN_ID");
  std::string id = given == nullptr ? "" : given;
  if (id.empty() && Exists(file)) {
    KEEL_ASSIGN_OR_RETURN(id, ReadTextFile(file));
    absl::StripAsciiWhitespace(&id);
  }
  if (id.empty()) {
    std::random_device random;
    id = absl::StrFormat("%08x%08x", random(), random());
  }
  KEEL_RETURN_IF_ERROR(WriteFile(file, id + "\n"));
  return id;
}

class WandbLogger : public BestEffortLogger {
 public:
  explicit WandbLogger(Options& options)
      : BestEffortLogger("wandb"),
        project_(options.String("project", "",
                                "The W&B project. If empty, it is WANDB_PROJECT, or else keel")),
        name_(options.String(
            "run_name", "",
            "The name of the W&B run. If empty, it is WANDB_NAME, or else the run folder's name")),
        python_(options.String(
            "python", "python3",
            "The Python interpreter that runs the W&B client. It must have the wandb package")),
        patience_(absl::Seconds(options.Positive(
            "finish_seconds", 60,
            "How many seconds to wait for the W&B client to finish after the last step"))) {}

 private:
  absl::Status Start(const Run& run) override {
    const fs::path folder = run.folder / "wandb";
    KEEL_RETURN_IF_ERROR(CreateFolders(folder));
    Json job = {{"project", project_},
                {"name", name_},
                {"folder", run.folder.string()},
                {"steps", run.steps},
                {"first_step", run.first_step}};
    KEEL_ASSIGN_OR_RETURN(job["id"], KeepRunId(folder / "id"));
    KEEL_ASSIGN_OR_RETURN(job["config"], ReadRunConfigAsJson(run.folder));
    KEEL_RETURN_IF_ERROR(client_.Start({python_, "-c", keel_wandb_script}, folder / "client.log"));
    return client_.Send(job.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
  }

  absl::Status Send(const Metrics& metrics) override {
    KEEL_RETURN_IF_ERROR(client_.Send(metrics.ToJson() + "\n"));
    ShowReplies();
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    absl::Status finished = client_.Finish(patience_);
    ShowReplies();
    return finished;
  }

  void ShowReplies() {
    for (const std::string& reply : client_.TakeReplies()) Tell("wandb", reply);
  }

  std::string project_;
  std::string name_;
  std::string python_;
  absl::Duration patience_;
  ChildProcess client_;
};
KEEL_REGISTER(Logger, "wandb", WandbLogger,
              "Sends metrics to Weights & Biases through its Python client");

}  // namespace
}  // namespace keel
