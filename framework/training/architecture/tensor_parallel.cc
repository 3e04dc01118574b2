#include "framework/training/architecture/tensor_parallel.h"

#include "framework/compute/kernels/linear.h"

namespace keel {

at::Tensor TensorExchange::GatherAndProject(const Activation& rows, int64_t tokens,
                                            const std::vector<Projection>& projections,
                                            const Group& group) const {
  Activation gathered = {Gather(rows.value, tokens, group)};
  if (rows.remake) {
    gathered.remake = [this, remake = rows.remake, tokens, group] {
      return Gather(remake(), tokens, group);
    };
  }
  return Linear(gathered, projections);
}

at::Tensor TensorExchange::ProjectAndSum(const Activation& x, const Projection& projection,
                                         const Group& group) const {
  return SumAndSplit(Linear(x, {projection}), group);
}

}  // namespace keel
