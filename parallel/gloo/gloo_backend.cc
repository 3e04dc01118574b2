// Collectives on CPU tensors, through c10d's Gloo. The only file that includes it.

#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "framework/distributed/backend.h"
#include "framework/registry/registry.h"

namespace keel {
namespace {

[[noreturn]] void Fail(std::string_view operation, const std::exception& error) {
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  throw CommunicationError(absl::StrCat(
      operation,
      " failed: ", torch_error != nullptr ? torch_error->what_without_backtrace() : error.what()));
}

class GlooCommunicator : public Communicator {
 public:
  explicit GlooCommunicator(c10::intrusive_ptr<c10d::Backend> group) : group_(std::move(group)) {}

  Work AllReduce(const at::Tensor& tensor, Reduce op) override {
    std::vector<at::Tensor> tensors = {tensor};
    c10d::AllreduceOptions options;
    options.reduceOp = op == Reduce::kSum ? c10d::ReduceOp::SUM : c10d::ReduceOp::MAX;
    return Pending("all-reduce", group_->allreduce(tensors, options));
  }

  Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                const at::Tensor& input, const std::vector<int64_t>& input_sizes) override {
    // c10d wants everything mutable.
    at::Tensor to = output;
    at::Tensor from = input;
    std::vector<int64_t> to_sizes = output_sizes;
    std::vector<int64_t> from_sizes = input_sizes;
    return Pending("all-to-all", group_->alltoall_base(to, from, to_sizes, from_sizes));
  }

 private:
  static Work Pending(std::string_view operation, c10::intrusive_ptr<c10d::Work> work) {
    return Work([operation, work = std::move(work)] {
      try {
        work->wait();
      } catch (const std::exception& error) {
        Fail(operation, error);
      }
    });
  }

  c10::intrusive_ptr<c10d::Backend> group_;
};

class Gloo : public Backend {
 public:
  // Addresses are traded through a file, so only Gloo itself listens, and only on loopback.
  std::shared_ptr<Communicator> Connect(const Rendezvous& rendezvous, const std::string& group_name,
                                        int rank, int size) const override {
    try {
      // With no count of workers, the store leaves its file for the folder's owner to remove.
      const auto store =
          c10::make_intrusive<c10d::FileStore>((rendezvous.folder / group_name).string(), -1);
      store->setTimeout(rendezvous.timeout);
      const auto options = c10d::ProcessGroupGloo::Options::create(rendezvous.timeout);
      options->devices = {c10d::ProcessGroupGloo::createDeviceForHostname("127.0.0.1")};
      return std::make_shared<GlooCommunicator>(
          c10::make_intrusive<c10d::ProcessGroupGloo>(store, rank, size, options));
    } catch (const std::exception& error) {
      Fail("connecting the ranks", error);
    }
  }
};
KEEL_REGISTER(Backend, "gloo", Gloo, "Gloo over TCP on loopback, for CPU tensors");

}  // namespace
}  // namespace keel
