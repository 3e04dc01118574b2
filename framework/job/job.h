// A config together with the files that it names.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/engine/engine.h"
#include "framework/job/settings.h"
#include "framework/plan/layouts.h"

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

  // All ranks call this together.
  absl::StatusOr<std::unique_ptr<Engine>> MakeEngine(const ParallelState& state) const;

  // The weight files stay mapped while the result lives.
  absl::StatusOr<Engine::ModelInput> Open(const ModelSource& source) const;

  // Loads the tokenizer at the first call.
  absl::StatusOr<const Tokenizer*> GetTokenizer();

  // Whether the reference model stays in memory for the steps.
  bool keeps_reference() const;
  int64_t batches_per_epoch() const;
  int64_t steps() const;
  Batch EvaluationBatch() const;
  // What the loss and the trainer read from the rows.
  std::vector<NumberColumn> NumberColumns() const;
  LayoutLimits layout_limits() const {
    return {shapes, settings.engine.schedule->chunks_per_stage()};
  }

  Settings settings;
  std::string resolved_config;
  ModelSource model;
  std::optional<ModelSource> reference;
  std::vector<ModelShape> shapes;  // Of both.
  fs::path tokenizer_folder;       // Empty if there is none.
  std::shared_ptr<const Tokenizer> tokenizer;
  // The tokenizer's and generation files by name, read now so that saving cannot fail for them.
  std::map<std::string, std::string> side_files;

  LoadedData train;
  LoadedData eval;
  std::vector<std::string> notes;  // For the user.
};

// Whether models of these shapes can run on the settings' layout.
absl::Status CheckLayoutOf(const Settings& settings, const std::vector<ModelShape>& shapes);

}  // namespace keel
