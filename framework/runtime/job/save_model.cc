#include "framework/runtime/job/save_model.h"

#include <nlohmann/json.hpp>

#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/weights/adapter_folder.h"
#include "framework/runtime/weights/model_folder.h"
#include "framework/runtime/weights/safetensors.h"
#include "framework/training/architecture/name_patterns.h"
#include "framework/training/engine/gather_parameter.h"

namespace keel {
namespace {

at::ScalarType SavedType(const Engine& engine) {
  return engine.model().store().slices().front().value.scalar_type();
}

std::string ConfigJson(const Job& job) {
  Json config = job.model.config();
  if (job.model.folder().empty()) {
    // Left out, these would default to the ids of Llama's own tokenizer.
    config["bos_token_id"] = config["eos_token_id"] = nullptr;
    config.emplace("pad_token_id", nullptr);
    if (job.tokenizer != nullptr) {
      if (const auto end = job.tokenizer->end_token()) config["eos_token_id"] = *end;
    }
  }
  // transformers reads a classifier's score at the last token that is not padding, and Keel reads
  // it at the last token. They would disagree if the end token were also the padding token.
  const std::optional<TokenId> end =
      job.tokenizer != nullptr ? job.tokenizer->end_token() : job.model.end_token();
  if (!job.shapes.front().has_logits && end && config.value("pad_token_id", Json()) == *end) {
    config["pad_token_id"] = nullptr;
  }
  return config.dump(2) + "\n";
}

absl::StatusOr<at::Tensor> Gather(const Engine& engine, const Parameter& parameter,
                                  at::Tensor OwnedSlice::* field) {
  at::Tensor whole = GatherWhole(engine.model(), parameter, field);
  if (field != &OwnedSlice::value || AllFinite(whole)) return whole;
  return RunError("training diverged: after the last step, ", parameter.name, " is not finite");
}

}  // namespace

std::map<std::string, std::string> ModelFiles(const Job& job) {
  std::map<std::string, std::string> files = job.side_files;
  if (const LoraSpec* adapter = job.model.adapter(); adapter != nullptr && job.base) {
    files[kAdapterConfigFile] =
        PeftConfig::Text(*adapter, job.model.architecture()->Build({}), job.base->path);
    files[kAdapterBaseFile] = AdapterBaseText(job.base->digest);
  } else {
    files["config.json"] = ConfigJson(job);
  }
  return files;
}

std::vector<NamedShape> ParameterShapes(const Model& model) {
  std::vector<NamedShape> shapes;
  for (const Parameter* parameter : TrainedParameters(model))
    shapes.push_back({parameter->name, parameter->shape});
  return shapes;
}

absl::Status SaveTensors(const Engine& engine, at::Tensor OwnedSlice::* field,
                         const fs::path& path) {
  const Model& model = engine.model().model();
  std::optional<SafetensorsWriter> writer;
  if (engine.state().world.rank() == 0) {
    KEEL_ASSIGN_OR_RETURN(
        writer, SafetensorsWriter::Create(path, ParameterShapes(model), SavedType(engine)));
  }
  for (const Parameter* parameter : TrainedParameters(model)) {
    KEEL_ASSIGN_OR_RETURN(const at::Tensor whole, Gather(engine, *parameter, field));
    if (writer) KEEL_RETURN_IF_ERROR(writer->Append(whole));
  }
  return absl::OkStatus();
}

absl::Status SaveModel(const Job& job, const Engine& engine, const fs::path& folder) {
  if (engine.state().world.rank() != 0) return SaveTensors(engine, &OwnedSlice::value, {});
  const Model& model = engine.model().model();
  const bool adapts = job.model.adapter() != nullptr;
  WholeModel whole = {.files = ModelFiles(job)};
  for (const Parameter& parameter : model.parameters()) {
    if (!adapts || !parameter.frozen) whole.parameters.push_back({parameter.name, parameter.shape});
  }
  Engine::ModelInput initial;
  if (job.base && !adapts) {
    KEEL_ASSIGN_OR_RETURN(initial, job.Open(job.model));
  }
  whole.read = [&](const NamedShape& wanted) -> absl::StatusOr<at::Tensor> {
    const Parameter& found = *std::ranges::find(model.parameters(), wanted.name, &Parameter::name);
    if (!found.frozen) return Gather(engine, found, &OwnedSlice::value);
    return initial.weights({found.name, found.shape, found.initializer});
  };
  return PublishFolder(folder, [&](const fs::path& partial) {
    return adapts ? WriteAdapterFolder(partial, whole, SavedType(engine))
                  : WriteModelFolder(partial, whole, SavedType(engine));
  });
}

}  // namespace keel
