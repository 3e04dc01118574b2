// The parameter store of exact mode, which sums gradients as integers.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "framework/compute/collectives/parallel_state.h"
#include "framework/training/engine/parameter_store.h"

namespace keel {

// It leaves the weights to another store, and takes over that store's gradients. Without ZeRO-2
// each rank keeps fixed-point sums of whole parameters, and with it only those of its own slices.
class FixedPointStore : public ParameterStore {
 public:
  // If `kernels_add_pieces`, the kernels are given the sums themselves. Otherwise they add to
  // floats, and what they add between OpenGradients and CloseGradients becomes one piece.
  FixedPointStore(std::unique_ptr<ParameterStore> weights, const StoreRequest& request,
                  const ParallelState& state, bool kernels_add_pieces);

  void Prefetch(const Bundle& bundle) override { weights_->Prefetch(bundle); }
  void Acquire(const Bundle& bundle) override { weights_->Acquire(bundle); }
  void Release(const Bundle& bundle) override { weights_->Release(bundle); }
  const std::vector<OwnedSlice>& slices() const override { return weights_->slices(); }
  void Publish() override { weights_->Publish(); }
  Group slice_owners() const override { return weights_->slice_owners(); }

  void BeginGradients() override;
  void OpenGradients(const Bundle& bundle) override;
  void CloseGradients(const Bundle& bundle, bool last) override;
  // This fills sums(), and ReadSums then converts them into the gradients of slices().
  void FinishGradients() override;
  void ReadSums();

  // Like slices(), but each `grad` is the fixed-point sum over the replicas.
  const std::vector<OwnedSlice>& sums() const { return sums_; }
  // The largest magnitude that ReadSums met on this rank, as a float64 scalar on the device. It is
  // at least kFixedPointLimit if a piece was out of range.
  const at::Tensor& largest() const { return largest_; }

 private:
  // The trained parameters of a bundle that have the same replicas, laid end to end.
  struct Part {
    struct Member {
      Parameter* parameter = nullptr;
      size_t slice = 0;
      int64_t offset = 0;
    };

    // Makes each parameter's `grad` a view of `flat`, or clears it if `flat` is undefined.
    void Bind(const at::Tensor& flat) const;

    std::vector<Member> members;
    int64_t size = 0;
    Group replicas;
    at::Tensor sums;   // Under ZeRO-2 and 3, this exists only while the gradients are open.
    at::Tensor piece;  // The floats that kernels add to, while the gradients are open.
  };

  void AddParts(const Bundle& bundle, const ParallelState& state);
  at::Tensor OwnSums(const Part& part, const Part::Member& member) const;

  std::unique_ptr<ParameterStore> weights_;
  bool kernels_add_pieces_;
  bool is_sharded_;
  at::TensorOptions wide_;
  std::map<const Bundle*, std::vector<Part>> parts_;
  std::vector<OwnedSlice> sums_;
  std::vector<Work> summing_;
  at::Tensor out_of_range_;  // It is 1 if this rank had a piece out of range in this step.
  at::Tensor largest_;
};

}  // namespace keel
