// Chooses the batch sizes that a config leaves unset, to suit the GPU that the job runs on.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/runtime/job/job.h"
#include "framework/training/planner/batch_sizes.h"

namespace keel {

// Returns the job's size if every sequence had `length` tokens, all of them scored. A group of
// rollouts counts as one sequence, since it can be split. `multiprocessors` is the GPU's SM count,
// or 0 on a CPU.
JobSize SizeAtLength(const Job& job, int64_t length, int multiprocessors);

// Returns what the job samples at a time if its prompts have `prompt_tokens` tokens, on ranks with
// `memory_bytes` of memory. It is nullopt for a job that does not sample.
std::optional<SamplingSize> SamplingSizeOf(const Job& job, int64_t prompt_tokens,
                                           double memory_bytes);

// Returns the GPU memory that each rank may use: run.memory_gib if it is set, or else the GPU's
// total divided among the local ranks that share it. The result never depends on how much memory is
// free, so a resumed run gets the same sizes.
double DeviceBytesPerRank(const Settings& settings);

// On a GPU, chooses the unset sizes to suit `rows`. The choice goes into the job's settings and its
// resolved config, so that every rank and the run folder have it, and into a note for the user.
absl::Status SizeForDevice(const Dataset& rows, Config& config, Job& job);

}  // namespace keel
