// A config together with the files that it names.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/job/settings.h"

namespace keel {

// What a job is loaded for, which decides what it must have.
enum class Purpose : uint8_t {
  kTrain,
  kEvaluate,  // No training data.
  kInspect,   // No weights and no evaluation data.
};

struct Job {
  // Finds all that can be wrong with the input short of reading the weights' values.
  static absl::StatusOr<Job> Load(Config config, Purpose purpose);

  // All ranks call this together, once.
  absl::StatusOr<std::unique_ptr<Engine>> MakeEngine(const ParallelState& state);

  // Loads the tokenizer at the first call.
  absl::StatusOr<const Tokenizer*> GetTokenizer();

  int64_t steps() const;
  Batch EvaluationBatch() const;

  Settings settings;
  std::string resolved_config;
  ModelSource model;
  fs::path tokenizer_folder;  // Empty if there is none.
  std::shared_ptr<const Tokenizer> tokenizer;
  Engine::ModelInput policy;
  std::optional<Engine::ModelInput> reference;
  LoadedData train;
  LoadedData eval;
  std::vector<std::string> notes;  // For the user.
};

}  // namespace keel
