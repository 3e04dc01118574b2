// The steps of Job::Load that find the job's models and their tokenizer.
#pragma once

#include "framework/runtime/job/job.h"
#include "framework/runtime/weights/model_folder.h"

namespace keel {

// Sets `model`, with any adapter. `files` says which of a hub model's files to download.
absl::Status FindModel(Job& job, Purpose purpose, HubFiles files);

// Sets `reference`, if the loss uses a frozen model. When a run's model is evaluated, the default
// is the reference that the run trained against.
absl::Status FindReference(Job& job, Purpose purpose, HubFiles files);

// Gives the model the heads that the loss needs, or only its logits for `keel generate`. It sets
// `shapes`.
absl::Status FitHeads(Job& job, Purpose purpose);

// Reads [balance] again, now that the model's own coefficient is known.
absl::Status FitBalance(Job& job, Config& config);

// Opens the reward models that [reward] names.
absl::Status FindRewardModels(Job& job, HubFiles files);

// Sets `tokenizer_folder`. It loads the tokenizer only if that is sure to be needed.
absl::Status FindTokenizer(Job& job);

// Gives `model` embeddings for data.added_tokens, if it lacks them. `role` names it in a note.
absl::Status GrowForAddedTokens(Job& job, ModelSource& model, std::string_view role);

}  // namespace keel
