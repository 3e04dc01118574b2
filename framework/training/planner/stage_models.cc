#include "framework/training/planner/stage_models.h"

#include <algorithm>

#include "framework/training/engine/chunks.h"

namespace keel {
namespace {

// Returns the sizes of one layer, which are the same on every stage.
StageModel OneLayer(const ModelShape& shape, const Axes& size) {
  const Heads heads =
      Heads{{0, shape.query_heads}, shape.query_heads / shape.key_heads}.Part(0, size.tp);
  const auto head_dim = static_cast<double>(shape.head_dim);
  StageModel layer;
  layer.width = static_cast<double>(shape.width);
  const double routed =
      static_cast<double>(shape.expert_layers) / static_cast<double>(shape.layers);
  const double dense_mlp = (1 - routed) * static_cast<double>(shape.mlp_width) / size.tp;
  const double expert_mlp = routed * static_cast<double>(shape.expert_width) / size.tp;
  layer.mlp = dense_mlp + static_cast<double>(shape.active_experts) * expert_mlp;
  layer.dispatched = routed * static_cast<double>(shape.active_experts) * layer.width;
  layer.vocabulary = static_cast<double>(shape.vocabulary) / size.tp;
  layer.queries = static_cast<double>(heads.queries.size()) * head_dim;
  // If sp has more ranks than there are heads, the busy ranks have one head each.
  const int64_t busy_ranks = std::min<int64_t>(size.sp, heads.queries.size());
  for (int64_t rank = 0; rank < busy_ranks; ++rank) {
    const Heads part = heads.Part(rank, busy_ranks);
    const int64_t keys = part.is_even() ? part.keys().size() : part.queries.size();
    layer.attended_queries = std::max(
        layer.attended_queries, static_cast<double>(part.queries.size() * size.sp) * head_dim);
    layer.attended_keys =
        std::max(layer.attended_keys, static_cast<double>(keys * size.sp) * head_dim);
  }

  const bool splits_keys = shape.key_heads % size.tp == 0;
  const double key_weights = 2 * layer.width * static_cast<double>(shape.key_heads) * head_dim /
                             (splits_keys ? size.tp : 1);
  const double matrix_rows = static_cast<double>(shape.mlp_matrices) * layer.width;
  const double norms_and_router = (2 + routed * static_cast<double>(shape.experts)) * layer.width;
  const double outside_mlp = 2 * layer.queries * layer.width + key_weights + norms_and_router;
  layer.expert_weights = matrix_rows * static_cast<double>(shape.experts) * expert_mlp;
  layer.layer_weights = outside_mlp + matrix_rows * dense_mlp + layer.expert_weights;
  layer.active_weights = outside_mlp + matrix_rows * layer.mlp;
  layer.unsplit_weights = norms_and_router + (splits_keys ? 0 : key_weights);
  return layer;
}

std::vector<StageModel> SplitIntoStages(const ModelShape& shape, const EngineSettings& settings,
                                        const Axes& size) {
  const std::vector<int64_t> depths = LayersOfChunks(shape, settings, size.pp);
  std::vector<StageModel> parts(size.pp, OneLayer(shape, size));
  for (int stage = 0; stage < size.pp; ++stage) {
    StageModel& part = parts[stage];
    for (int chunk = stage; chunk < std::ssize(depths); chunk += size.pp)
      part.layers += static_cast<double>(depths[chunk]);
    part.unsplit_weights *= part.layers;
    part.is_last = stage + 1 == size.pp;
    part.has_head = part.is_last && shape.has_logits;
    part.ends = static_cast<int>(stage == 0) + static_cast<int>(part.has_head);
    const int tables = shape.tied ? std::min(part.ends, 1) : part.ends;
    part.shares_table = shape.tied && part.ends == 1;
    part.weights = part.layers * part.layer_weights + tables * part.vocabulary * part.width;
  }
  return parts;
}

}  // namespace

StageModel StageModel::WithExpertsOverRanks(int ep) const {
  StageModel part = *this;
  const double elsewhere = expert_weights - expert_weights / ep;
  part.expert_weights -= elsewhere;
  part.layer_weights -= elsewhere;
  part.weights -= layers * elsewhere;
  return part;
}

std::vector<StageModels> AllStages(const std::vector<ModelShape>& models,
                                   const EngineSettings& settings, const Axes& size) {
  const std::vector<StageModel> of_model = SplitIntoStages(models[0], settings, size);
  std::vector<StageModel> of_reference;
  if (models.size() > 1) of_reference = SplitIntoStages(models[1], settings, size);
  std::vector<StageModels> stages(size.pp);
  for (int stage = 0; stage < size.pp; ++stage) {
    stages[stage] = {.stage = stage, .model = of_model[stage]};
    if (!of_reference.empty()) stages[stage].reference = of_reference[stage];
  }
  return stages;
}

// The stages between the two ends differ only in their layers, and in that an earlier one has more
// micro-batches in flight. So one of them matters only if no earlier one has as many layers.
std::vector<StageModels> BusiestStages(const std::vector<ModelShape>& models,
                                       const EngineSettings& settings, const Axes& size) {
  const auto reference_layers = [](const StageModels& each) {
    return each.reference ? each.reference->layers : 0.0;
  };
  std::vector<StageModels> busiest;
  for (const StageModels& next : AllStages(models, settings, size)) {
    const auto outweighs = [&](const StageModels& earlier) {
      return earlier.stage > 0 && earlier.model.layers >= next.model.layers &&
             reference_layers(earlier) >= reference_layers(next);
    };
    if (next.model.is_last || std::ranges::none_of(busiest, outweighs)) busiest.push_back(next);
  }
  return busiest;
}

}  // namespace keel
