// Collectives on GPUs, through c10d's NCCL.
//
// Each group has its own CUDA stream. A collective makes that stream wait for the rank's compute
// stream, and Wait does the reverse. The host blocks in neither case, so kernels that are queued
// between the two overlap the transfer.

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
  // After a failure this aborts, because waiting for the collectives in flight could hang.
  ~NcclCommunicator() override {
    try {
      std::uncaught_exceptions() > 0 ? group_->abort() : group_->shutdown();
    } catch (const std::exception& error) {
      std::cerr << Labelled("warning", absl::StrCat("closing NCCL failed: ", error.what())) << "\n";
    }
  }

  // The messages are coalesced into one NCCL group, so that they make progress together and none
  // blocks another. c10d then returns one work handle for the batch, and none for each message.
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
    // c10d aborts the process when its own timeout expires. It gets extra time, so that Keel's
    // timeout, whose error names the rank, expires first.
    constexpr std::chrono::seconds kGrace(15);
    try {
      const auto options =
          c10d::ProcessGroupNCCL::Options::create(/*is_high_priority_stream=*/true);
      options->timeout = rendezvous.timeout + kGrace;
      options->group_name = group_name;
      const auto group = c10::make_intrusive<c10d::ProcessGroupNCCL>(
          OpenStore(rendezvous, group_name), rank, size, options);
      // A point-to-point message needs the whole group to be connected already, so this connects
      // now.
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
