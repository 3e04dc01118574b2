#include "framework/training/architecture/trained_share.h"

#include <algorithm>

namespace keel {

int64_t FirstTrainedBlock(const Model& model) {
  int64_t block = 0;
  while (block < std::ssize(model.blocks()) &&
         std::ranges::all_of(model.bundles()[block], &Parameter::frozen))
    ++block;
  return block;
}

TrainedShare TrainedShare::Of(const Model& model) {
  if (std::ranges::none_of(model.parameters(), &Parameter::frozen)) return {};
  const int64_t layers = std::ssize(model.blocks()) - 2;
  TrainedShare share = {.trained_layers = 0,
                        .backward_layers = static_cast<double>(
                            std::clamp<int64_t>(layers + 1 - FirstTrainedBlock(model), 0, layers)),
                        .of_layer = 0,
                        .embedding = !model.bundles().front().front()->frozen,
                        .head = model.head() != nullptr && !model.head()->front()->frozen};
  for (int64_t layer = 1; layer <= layers; ++layer) {
    int64_t all = 0;
    int64_t trained = 0;
    int64_t added = 0;
    for (const Parameter* each : model.bundles()[layer]) {
      all += each->local_size();
      if (!each->frozen) trained += each->local_size();
      if (each->lora) added += each->lora->a->local_size() + each->lora->b->local_size();
    }
    if (trained == 0) continue;
    const auto own = static_cast<double>(all - added);
    ++share.trained_layers;
    share.of_layer = std::max(share.of_layer, static_cast<double>(trained) / own);
    share.of_adapter = std::max(share.of_adapter, static_cast<double>(added) / own);
  }
  return share;
}

}  // namespace keel
