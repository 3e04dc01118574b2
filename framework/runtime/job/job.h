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
#include "framework/runtime/job/settings.h"
#include "framework/training/engine/engine.h"
#include "framework/training/planner/layouts.h"

namespace keel {

// What a job is loaded for, which decides what it must have.
enum class Purpose : uint8_t {
  kTrain,
  kEvaluate,  // No training data.
  kPrepare,   // Every file, but the layout and the loss are not checked.
  kInspect,   // No weights and no evaluation data, and the layout is not checked.
  kPlan,      // Nothing but config.json.
};

struct Job {
  // Finds all that can be wrong with the input short of reading the weights' values.
  static absl::StatusOr<Job> Load(Config config, Purpose purpose);

  // All ranks call this together. `weights` stand in for those that the model starts with.
  absl::StatusOr<std::unique_ptr<Engine>> MakeEngine(const ParallelState& state,
                                                     const WeightSource& weights = nullptr) const;

  // The weight files stay mapped while the result lives.
  absl::StatusOr<Engine::ModelInput> Open(const ModelSource& source) const;

  // Loads the tokenizer at the first call.
  absl::StatusOr<const Tokenizer*> GetTokenizer();

  // Whether the reference model stays in memory for the steps.
  bool keeps_reference() const;
  BatchOrder Order() const;
  int64_t steps() const;
  bool EndsEpoch(int64_t step) const;
  // Which of the order's draws the run's batch `number` holds.
  Range DrawsOfBatch(int64_t number) const;
  Batch EvaluationBatch() const;
  // What the loss and the trainer read from the rows.
  std::vector<NumberColumn> NumberColumns() const;
  LayoutLimits layout_limits() const {
    return {shapes, settings.engine.schedule->chunks_per_stage()};
  }

  Settings settings;
  std::string resolved_config;
  std::vector<Declaration> options;
  ModelSource model;
  std::optional<ModelSource> reference;
  std::vector<ModelShape> shapes;  // Of both.
  fs::path tokenizer_folder;       // Empty if there is none.
  std::shared_ptr<const Tokenizer> tokenizer;
  // The tokenizer's and generation files by name, read now so that saving cannot fail for them.
  std::map<std::string, std::string> side_files;

  LoadedData train;
  LoadedData eval;
  DataOrigin origin;
  std::vector<std::string> notes;  // For the user.
};

}  // namespace keel
