#include "framework/training/experts/balance_settings.h"

namespace keel {

BalanceSettings BalanceSettings::Read(Options options, double usual_coefficient) {
  return {
      .coefficient = options.NonNegative(
          "coefficient", usual_coefficient,
          "The weight of the load-balancing loss of a mixture of experts. For such a model the "
          "default is its router_aux_loss_coef"),
      .is_per_layer =
          options.Choice("form", {"pooled", "per_layer"},
                         "pooled: one balance loss over the tokens of all layers, as in "
                         "transformers. per_layer: the mean of each layer's own") == "per_layer",
      .uses_previous_counts =
          options.Choice("counts", {"current", "previous"},
                         "Which step's tokens per expert the balance loss's gradient uses. "
                         "previous saves the forward pass that counts them") == "previous"};
}

}  // namespace keel
