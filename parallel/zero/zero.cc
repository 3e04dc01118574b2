// ZeRO: the replicas shard the state that each would otherwise hold in full.
//
//   stage 1   shards the optimizer's state
//   stage 2   also shards the gradients, which are reduce-scattered after each block
//   stage 3   also shards the weights, which are all-gathered one block ahead and freed after use
//
// Parameters are concatenated into flat buffers, and each replica owns an equal shard of each.
//
// Stages 1 and 2 also all-gather the updated parameters one block ahead. They do so during the
// first forward pass after an update, and then keep the result.

#include <deque>
#include <map>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/core/registry/registry.h"
#include "framework/training/engine/parameter_store.h"

namespace keel {
namespace {

// The parameters that share one flat buffer, with their values and gradients.
struct Flat {
  // Makes each parameter's `field` a view into `whole`, or clears it if `whole` is undefined.
  void Bind(at::Tensor Parameter::* field, const at::Tensor& whole) const {
    int64_t offset = 0;
    for (Parameter* parameter : parameters) {
      const int64_t size = parameter->local_size();
      parameter->*field = whole.defined()
                              ? whole.narrow(0, offset, size).view(parameter->local_shape())
                              : at::Tensor();
      offset += size;
    }
  }

  Bundle parameters;
  int64_t shard_size = 0;

  at::Tensor master;     // This rank's shard of the master weights, which the optimizer updates.
  at::Tensor summed;     // This rank's shard of the gradients, summed over the replicas.
  at::Tensor values;     // The unsharded weights. Stage 3 holds them only while acquired.
  at::Tensor grads;      // The unsharded gradients. Stages 2 and 3 hold them only while open.
  bool is_stale = true;  // True until the all-gather of the current master weights has started.
  Work gathering;
};

class ZeroStore : public ParameterStore {
 public:
  explicit ZeroStore(const StoreRequest& request)
      : stage_(request.zero),
        replicas_(request.replicas),
        compute_(request.compute),
        wide_(compute_.dtype(WideType(compute_.dtype().toScalarType()))) {
    for (const Bundle* bundle : request.bundles) {
      // Parameters that are replicated over tp get a separate buffer from those that tp shards.
      // Every tp rank then owns the same elements of them, so their gradients can be summed over
      // tp.
      for (const bool split : {false, true}) {
        Bundle parameters = *bundle;
        std::erase_if(parameters,
                      [&](Parameter* each) { return each->shard.dim.has_value() != split; });
        if (!parameters.empty()) flats_[bundle].push_back(Allocate(parameters, request.frozen));
      }
      order_.push_back(bundle);
    }
  }

  void Prefetch(const Bundle& bundle) override {
    for (Flat& flat : flats_[&bundle]) {
      if (!std::exchange(flat.is_stale, false)) continue;
      if (!flat.values.defined()) flat.values = AllShards(flat, compute_);
      flat.gathering = replicas_.AllGather(flat.values, flat.master.to(compute_));
    }
  }

  void Acquire(const Bundle& bundle) override {
    Prefetch(bundle);
    for (Flat& flat : flats_[&bundle]) {
      flat.gathering.Wait();
      flat.Bind(&Parameter::value, flat.values);
    }
  }

  void Release(const Bundle& bundle) override {
    if (stage_ < 3) return;
    for (Flat& flat : flats_[&bundle]) {
      flat.Bind(&Parameter::value, flat.values = at::Tensor());
      flat.is_stale = true;
    }
  }

  void BeginGradients() override {
    ForEachFlat([&](Flat& flat) { (stage_ == 1 ? flat.grads : flat.summed).zero_(); });
  }

  void OpenGradients(const Bundle& bundle) override {
    for (Flat& flat : flats_[&bundle]) {
      if (stage_ > 1) flat.grads = AllShards(flat, wide_).zero_();
      flat.Bind(&Parameter::grad, flat.grads);
    }
  }

  // The reduce-scatter overlaps the next block's backward pass, and is waited for after that pass.
  void CloseGradients(const Bundle& bundle, bool last) override {
    if (stage_ == 1 && !last) return;
    FinishGradients();
    for (Flat& flat : flats_[&bundle]) {
      const at::Tensor mine = Shard(flat, flat.grads);
      summing_.push_back({&flat, mine, replicas_.ReduceScatter(mine, flat.grads)});
      if (stage_ > 1) flat.Bind(&Parameter::grad, flat.grads = at::Tensor());
    }
  }

  void FinishGradients() override {
    for (; !summing_.empty(); summing_.pop_front()) {
      auto& [flat, sum, work] = summing_.front();
      work.Wait();
      if (stage_ > 1) flat->summed.add_(sum);
    }
  }

  const std::vector<OwnedSlice>& slices() const override { return slices_; }
  Group slice_owners() const override { return replicas_; }

  void Publish() override {
    ForEachFlat([](Flat& flat) { flat.is_stale = true; });
  }

 private:
  struct Summing {
    Flat* flat;
    at::Tensor sum;
    Work work;
  };

  Flat Allocate(const Bundle& parameters, bool frozen) {
    int64_t size = 0;
    for (const Parameter* parameter : parameters) size += parameter->local_size();
    Flat flat = {.parameters = parameters, .shard_size = DivideRoundingUp(size, replicas_.size())};

    const at::TensorOptions master = frozen ? compute_ : wide_;
    if (stage_ < 3) flat.values = AllShards(flat, compute_);
    const bool in_place = stage_ < 3 && master.dtype() == compute_.dtype();
    flat.master =
        (in_place ? Shard(flat, flat.values) : at::empty({flat.shard_size}, master)).zero_();
    if (!frozen) {
      if (stage_ == 1) flat.grads = AllShards(flat, wide_);
      flat.summed = stage_ == 1 ? Shard(flat, flat.grads) : at::empty({flat.shard_size}, wide_);
    }

    // `offset` is where each parameter starts, relative to the start of this rank's shard.
    int64_t offset = -replicas_.rank() * flat.shard_size;
    for (const Parameter* parameter : parameters) {
      const int64_t count = parameter->local_size();
      const Range elements = {std::clamp<int64_t>(-offset, 0, count),
                              std::clamp<int64_t>(flat.shard_size - offset, 0, count)};
      const auto slice = [&](const at::Tensor& shard) {
        const int64_t start = elements.empty() ? 0 : offset + elements.begin;
        return shard.defined() ? shard.narrow(0, start, elements.size()) : shard;
      };
      slices_.push_back({parameter, elements, slice(flat.master), slice(flat.summed)});
      offset += count;
    }
    return flat;
  }

  at::Tensor AllShards(const Flat& flat, const at::TensorOptions& options) const {
    return at::empty({flat.shard_size * replicas_.size()}, options);
  }

  at::Tensor Shard(const Flat& flat, const at::Tensor& whole) const {
    return whole.narrow(0, flat.shard_size * replicas_.rank(), flat.shard_size);
  }

  // Visits the buffers in the same order on every replica. The map's order depends on addresses.
  void ForEachFlat(const std::function<void(Flat&)>& visit) {
    for (const Bundle* bundle : order_) std::ranges::for_each(flats_[bundle], visit);
  }

  int stage_;
  Group replicas_;
  at::TensorOptions compute_;
  at::TensorOptions wide_;

  std::vector<const Bundle*> order_;
  std::map<const Bundle*, std::vector<Flat>> flats_;
  std::vector<OwnedSlice> slices_;
  std::deque<Summing> summing_;
};

class Zero : public GradientSync {
 public:
  bool Supports(const Layout& layout) const override { return layout.zero > 0; }

  std::unique_ptr<ParameterStore> MakeStore(const StoreRequest& request) const override {
    return std::make_unique<ZeroStore>(request);
  }
};
KEEL_REGISTER(GradientSync, "zero", Zero,
              "ZeRO: shards optimizer state, gradients and weights, as parallel.zero selects");

}  // namespace
}  // namespace keel
