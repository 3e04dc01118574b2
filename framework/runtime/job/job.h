// A config together with the files that it names.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/input/data/batches.h"
#include "framework/output/run_folder/manifest.h"
#include "framework/output/run_folder/owner.h"
#include "framework/runtime/job/settings.h"
#include "framework/training/engine/engine.h"
#include "framework/training/planner/layouts.h"

namespace keel {

// What a job is loaded for. This decides which files are read and which checks are made.
enum class Purpose : uint8_t {
  kTrain,
  kEvaluate,  // Skips the training data.
  kPrepare,   // Reads every file, but does not check the layout or the loss.
  kInspect,   // Skips the weights, the evaluation data and the layout check.
  kPlan,      // Reads only the models' config.json.
  kGenerate,  // Reads data.train as prompts, and needs neither the loss nor a reference model.
};

struct Job {
  // Loads the job, and makes every check on its input that does not need the weights' values.
  static absl::StatusOr<Job> Load(Config config, Purpose purpose);

  // All ranks must call this together. If `weights` is given, it replaces the model's initial
  // weights, as when a run resumes.
  absl::StatusOr<std::unique_ptr<Engine>> MakeEngine(const ParallelState& state,
                                                     const WeightSource& weights = nullptr) const;

  // Opens a model's weights. The files stay mapped for as long as the result lives.
  absl::StatusOr<Engine::ModelInput> Open(const ModelSource& source) const;

  // Like Open, for the reference. The job must have one.
  absl::StatusOr<Engine::ModelInput> OpenReference() const;

  // Loads the tokenizer at the first call.
  absl::StatusOr<const Tokenizer*> GetTokenizer();

  // Whether the reference model stays in memory during training.
  bool keeps_reference() const;
  bool takes_prompts() const { return settings.loop.trainer->takes_prompts(); }
  // Whether training or evaluation samples.
  bool samples() const { return takes_prompts() || !settings.reward.empty(); }
  // Returns data.eval as it was read for the loss, or else as prompts.
  const LoadedData& evaluated() const { return settings.loop.eval_loss ? eval : eval_prompts; }
  // Returns the columns of a row's responses, which are none if the trainer takes prompts.
  std::vector<Column> ResponseColumns() const;
  // Returns examples like those that the engine will be given, for checks and estimates.
  const Dataset& TypicalExamples() const;
  // Returns `shapes`, and then the shapes of any reward models.
  std::vector<ModelShape> AllShapes() const;
  BatchOrder Order() const;
  int64_t steps() const;
  bool EndsEpoch(int64_t step) const;
  // Returns the draws (positions in the data's order) that make up the run's batch `number`, which
  // counts from 1.
  Range DrawsOfBatch(int64_t number) const;
  Batch EvaluationBatch() const;
  // Returns the numeric columns that the loss and the trainer read from the rows.
  std::vector<NumberColumn> NumberColumns() const;
  LayoutLimits layout_limits() const {
    return {AllShapes(), settings.engine.schedule->chunks_per_stage()};
  }

  Settings settings;
  std::string resolved_config;
  std::vector<Declaration> options;
  ModelSource model;
  // The hub id or the folder from which `model` was opened. It is empty for one made from sizes.
  std::string model_origin;
  std::optional<BaseModel> base;  // It is set for training, if any parameter is frozen.
  TrainedShare trained_share;
  std::optional<ModelSource> reference;
  bool reference_is_initial_model = false;
  std::vector<ModelShape> shapes;  // The model's shape, then the reference's if there is one.
  fs::path tokenizer_folder;       // Empty if there is none.
  fs::path chat_template;          // The file or folder of data.chat_template, or empty.
  std::shared_ptr<const Tokenizer> tokenizer;
  // The contents of the tokenizer's files and generation_config.json, by name. They are read at the
  // start, so that saving the model cannot fail because one has gone.
  std::map<std::string, std::string> side_files;

  LoadedData train;
  LoadedData eval;
  LoadedData eval_prompts;  // data.eval as prompts. It is empty unless evaluation samples.
  // Made-up rollouts of the longest length, if the trainer takes prompts.
  Dataset stand_in_rollouts;
  DataOrigin origin;
  RunOwner owner;  // Whoever locks run.dir sets this on rank 0, which checks it for all ranks.
  std::vector<std::string> notes;  // Messages to show the user.
};

}  // namespace keel
