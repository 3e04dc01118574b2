// Data parallelism: every replica holds all parameters, and gradients are summed by all-reduce.
//
// Gradients are stored in buckets, which follow the order of the parameters. A bucket's all-reduce
// starts as soon as the last micro-batch's backward pass has filled it, and overlaps the rest of
// that pass.

#include <map>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/core/registry/registry.h"
#include "framework/training/engine/parameter_store.h"

namespace keel {
namespace {

class ReplicatedStore : public ParameterStore {
 public:
  explicit ReplicatedStore(const StoreRequest& request) : replicas_(request.replicas) {
    std::vector<const Bundle*> members;
    int64_t size = 0;
    for (const Bundle* bundle : request.bundles) {
      members.push_back(bundle);
      for (const Parameter* parameter : *bundle) size += parameter->local_size();
      const auto bytes = static_cast<double>(size * request.compute.dtype().itemsize());
      if (bytes >= request.bucket_bytes || bundle == request.bundles.back()) {
        AddBucket(std::exchange(members, {}), std::exchange(size, 0), request);
      }
    }
  }

  void BeginGradients() override {
    for (Bucket& bucket : buckets_) {
      bucket.grads.zero_();
      bucket.finished = 0;
    }
  }

  void CloseGradients(const Bundle& bundle, bool last) override {
    Bucket& bucket = buckets_[bucket_of_.at(&bundle)];
    if (last && ++bucket.finished == bucket.bundles) bucket.sum = replicas_.AllReduce(bucket.grads);
  }

  void FinishGradients() override {
    for (Bucket& bucket : buckets_) {
      KEEL_CHECK(bucket.finished == bucket.bundles);
      bucket.sum.Wait();
    }
  }

  const std::vector<OwnedSlice>& slices() const override { return slices_; }

  void Publish() override {
    for (const Bucket& bucket : buckets_) bucket.values.copy_(bucket.master);
  }

 private:
  struct Bucket {
    at::Tensor values;
    at::Tensor master;  // A float32 copy of low-precision trained values, or else `values` itself.
    at::Tensor grads;
    size_t bundles = 0;
    size_t finished = 0;
    Work sum;
  };

  void AddBucket(const std::vector<const Bundle*>& bundles, int64_t size,
                 const StoreRequest& request) {
    // Zeroing lets each thread fault in its own pages. If loading the weights touched them first,
    // all threads would wait on the same page.
    const at::Tensor values = at::zeros({size}, request.compute);
    const at::Tensor master = request.frozen ? values : Widened(values);
    const at::Tensor grads = request.frozen ? at::Tensor() : at::empty_like(master);
    int64_t offset = 0;
    for (const Bundle* bundle : bundles) {
      bucket_of_[bundle] = buckets_.size();
      for (Parameter* parameter : *bundle) {
        const int64_t count = parameter->local_size();
        OwnedSlice& slice = slices_.emplace_back(
            OwnedSlice{parameter, {0, count}, master.narrow(0, offset, count)});
        parameter->value = values.narrow(0, offset, count).view(parameter->local_shape());
        if (!request.frozen) {
          slice.grad = grads.narrow(0, offset, count);
          parameter->grad = slice.grad.view(parameter->local_shape());
        }
        offset += count;
      }
    }
    buckets_.push_back({values, master, grads, bundles.size()});
  }

  Group replicas_;
  std::vector<Bucket> buckets_;
  std::map<const Bundle*, size_t> bucket_of_;
  std::vector<OwnedSlice> slices_;
};

class AllReduce : public GradientSync {
 public:
  bool Supports(const Layout& layout) const override { return layout.zero == 0; }

  std::unique_ptr<ParameterStore> MakeStore(const StoreRequest& request) const override {
    return std::make_unique<ReplicatedStore>(request);
  }
};
KEEL_REGISTER(GradientSync, "all_reduce", AllReduce,
              "Replicates the weights, and all-reduces gradient buckets during the backward pass");

}  // namespace
}  // namespace keel
