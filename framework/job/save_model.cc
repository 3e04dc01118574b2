#include "framework/job/save_model.h"

#include <nlohmann/json.hpp>

#include "framework/checkpoint/safetensors.h"
#include "framework/checkpoint/weight_files.h"
#include "framework/engine/whole_model.h"
#include "framework/run/run_folder.h"

namespace keel {
namespace {

at::ScalarType SavedType(const Engine& engine) {
  return engine.model().store().slices().front().value.scalar_type();
}

std::string ConfigJson(const Job& job, at::ScalarType type) {
  Json config = job.model.config();
  // transformers loads a model in the type that this names, under one key or the other.
  config["dtype"] = config["torch_dtype"] = TypeName(type);
  if (job.model.folder().empty()) {
    // Left out, these would default to the ids of Llama's own tokenizer.
    config["bos_token_id"] = config["eos_token_id"] = nullptr;
    if (job.tokenizer != nullptr) {
      if (const auto end = job.tokenizer->end_token()) config["eos_token_id"] = *end;
    }
  }
  // transformers reads a classifier at the last token that is no padding, and Keel at the last.
  const std::optional<TokenId> end =
      job.tokenizer != nullptr ? job.tokenizer->end_token() : job.model.end_token();
  if (!job.shapes.front().has_logits && end && config.value("pad_token_id", Json()) == *end) {
    config["pad_token_id"] = nullptr;
  }
  return config.dump(2) + "\n";
}

}  // namespace

absl::Status SaveTensors(const Engine& engine, at::Tensor OwnedSlice::* field,
                         const fs::path& path) {
  const std::deque<Parameter>& parameters = engine.model().model().parameters();
  std::optional<SafetensorsWriter> writer;
  if (engine.state().world.rank() == 0) {
    std::vector<SafetensorsWriter::Entry> entries;
    entries.reserve(parameters.size());
    for (const Parameter& parameter : parameters)
      entries.push_back({parameter.name, parameter.shape});
    KEEL_ASSIGN_OR_RETURN(writer, SafetensorsWriter::Create(path, entries, SavedType(engine)));
  }
  for (const Parameter& parameter : parameters) {
    const at::Tensor whole = GatherWhole(engine.model(), parameter, field);
    if (field == &OwnedSlice::value && !whole.sum().isfinite().item<bool>()) {
      return RunError("training diverged: after the last step, ", parameter.name, " is not finite");
    }
    if (writer) KEEL_RETURN_IF_ERROR(writer->Append(whole));
  }
  return absl::OkStatus();
}

absl::Status SaveModel(const Job& job, const Engine& engine, const fs::path& folder) {
  if (engine.state().world.rank() != 0) return SaveTensors(engine, &OwnedSlice::value, {});
  return PublishFolder(folder, [&](const fs::path& partial) -> absl::Status {
    KEEL_RETURN_IF_ERROR(SaveTensors(engine, &OwnedSlice::value, partial / kWeightsFile));
    KEEL_RETURN_IF_ERROR(SyncFile(partial / kWeightsFile));
    KEEL_RETURN_IF_ERROR(WriteFile(partial / "config.json", ConfigJson(job, SavedType(engine))));
    for (const auto& [name, contents] : job.side_files) {
      KEEL_RETURN_IF_ERROR(CreateFolders((partial / name).parent_path()));
      KEEL_RETURN_IF_ERROR(WriteFile(partial / name, contents));
    }
    return absl::OkStatus();
  });
}

}  // namespace keel
