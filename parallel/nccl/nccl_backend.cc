// Collectives on GPUs, through c10d's NCCL.
//
// Each group has a stream of its own. A call makes that stream wait for the rank's, and Wait does
// the reverse; the host waits for neither. So what is queued in between overlaps the transfer.

#include <exception>
#include <iostream>

#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include "framework/compute/collectives/c10d_communicator.h"
#include "framework/compute/collectives/device_backend.h"
#include "framework/compute/collectives/store.h"
#include "framework/core/base/status_line.h"
#include "framework/core/registry/registry.h"

namespace keel {
namespace {

class NcclCommunicator : public C10dCommunicator {
 public:
  using C10dCommunicator::C10dCommunicator;
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;
  // After a failure, waiting for the calls in flight could take for ever.
  ~NcclCommunicator() override {
    try {
      std::uncaught_exceptions() > 0 ? group_->abort() : group_->shutdown();
    } catch (const std::exception& error) {
      std::cerr << Labelled("warning", absl::StrCat("closing NCCL failed: ", error.what())) << "\n";
    }
  }

  // As one NCCL group, its messages advance together, and none holds up another. Within one, c10d
  // gives no work for each.
  Work SendReceive(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    return Run("a message between ranks", TensorsOf(sends, receives), [&] {
      group_->startCoalescing();
      Post(sends, receives);
      return Works{group_->endCoalescing()};
    });
  }
};

class Nccl : public DeviceBackend {
  std::shared_ptr<Communicator> ConnectDevices(const Rendezvous& rendezvous,
                                               const std::string& group_name, int rank,
                                               int size) const override {
    // At its own time-out c10d aborts the process, so Keel's, which names the rank, must come
    // first.
    constexpr std::chrono::seconds kGrace(15);
    try {
      const auto options =
          c10d::ProcessGroupNCCL::Options::create(/*is_high_priority_stream=*/true);
      options->timeout = rendezvous.timeout + kGrace;
      options->group_name = group_name;
      const auto group = c10::make_intrusive<c10d::ProcessGroupNCCL>(
          OpenStore(rendezvous, group_name), rank, size, options);
      // A message between two of its ranks needs the whole group to be connected already.
      group->eagerConnectSingleDevice(rendezvous.device);
      return std::make_shared<NcclCommunicator>(group);
    } catch (const std::exception& error) {
      C10dCommunicator::Fail("connecting the GPUs", error);
    }
  }
};
KEEL_REGISTER(Backend, "nccl", Nccl, "NCCL, for ranks that each have a GPU");

}  // namespace
}  // namespace keel
