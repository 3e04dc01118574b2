// parallel.backend = "test_strict": Gloo under NCCL's rules, for the mirror's tensors.
//
// call_order.h has the rules on order. Besides, a result is garbage until the wait, no tensor of a
// call may be written before then, and every call must be waited for.

#include "tests/support/strict_backend.h"

#include <cstring>

#include <ATen/ATen.h>

#include "framework/compute/collectives/device_backend.h"
#include "framework/core/config/config.h"
#include "framework/core/registry/registry.h"
#include "tests/support/call_order.h"
#include "tests/support/device_cost.h"
#include "tests/support/host/testing.h"
#include "tests/support/mirror_device.h"

namespace keel {
namespace {

thread_local std::map<std::string, Overlaps> overlaps;

int64_t HeavyLaunches() { return ThreadDeviceCost().matmuls + ThreadDeviceCost().attention_calls; }

std::shared_ptr<CallOrder> OrderOfJob(const fs::path& folder) {
  static std::mutex mutex;
  static std::map<fs::path, std::shared_ptr<CallOrder>> jobs;
  const std::scoped_lock lock(mutex);
  return jobs.try_emplace(folder, std::make_shared<CallOrder>()).first->second;
}

std::string BytesOf(const at::Tensor& tensor) {
  return {static_cast<const char*>(HostView(tensor).const_data_ptr()), tensor.nbytes()};
}

// Gloo works on copies, so that the caller's tensors can be spoilt and watched meanwhile.
class Flight {
 public:
  Flight() = default;
  Flight(const Flight&) = delete;
  Flight& operator=(const Flight&) = delete;
  ~Flight() {
    if (!watched_.empty() && std::uncaught_exceptions() == 0 && !testing::Test::HasFailure())
      ADD_FAILURE() << "a call was never waited for";
  }

  at::Tensor Input(const at::Tensor& tensor) {
    KEEL_CHECK(tensor.device() == Mirror() && tensor.is_contiguous());
    watched_.emplace_back(tensor, "");
    return HostView(tensor).clone();
  }
  at::Tensor Output(const at::Tensor& tensor) {
    return results_.emplace_back(tensor, Input(tensor)).second;
  }

  void Depart() {
    for (const auto& [tensor, copy] : results_) {
      if (tensor.numel() > 0) std::memset(tensor.data_ptr(), 0xff, tensor.nbytes());
    }
    for (auto& [tensor, bytes] : watched_) bytes = BytesOf(tensor);
  }

  void Land() {
    for (const auto& [tensor, bytes] : std::exchange(watched_, {})) {
      if (BytesOf(tensor) != bytes) throw std::logic_error("a tensor was written before the wait");
    }
    for (const auto& [tensor, copy] : results_) HostView(tensor).copy_(copy);
  }

 private:
  std::vector<std::pair<at::Tensor, std::string>> watched_;
  std::vector<std::pair<at::Tensor, at::Tensor>> results_;
};

class Strict : public Communicator {
 public:
  Strict(std::shared_ptr<Communicator> gloo, const Rendezvous& rendezvous, const std::string& group,
         int rank, int size)
      : gloo_(std::move(gloo)),
        order_(OrderOfJob(rendezvous.folder)),
        patience_(rendezvous.timeout),
        group_(group),
        rank_(rank) {
    order_->Join(group, rank, size);
  }

  Strict(const Strict&) = delete;
  Strict& operator=(const Strict&) = delete;
  ~Strict() override { order_->Abandon(); }

  Work AllReduce(const at::Tensor& tensor, Reduce op) override {
    return Start(Collective(op == Reduce::kSum ? "sum" : "maximum", tensor),
                 [&](Flight& flight) { return gloo_->AllReduce(flight.Output(tensor), op); });
  }
  Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                const at::Tensor& input, const std::vector<int64_t>& input_sizes) override {
    KEEL_CHECK(!output.is_alias_of(input));
    return Start({group_, rank_, "all-to-all"}, [&](Flight& flight) {
      return gloo_->AllToAll(flight.Output(output), output_sizes, flight.Input(input), input_sizes);
    });
  }
  Work AllGather(const at::Tensor& output, const at::Tensor& input) override {
    CheckInPlace(input, output);
    return Start(Collective("all-gather", input), [&](Flight& flight) {
      return gloo_->AllGather(flight.Output(output), flight.Input(input));
    });
  }
  Work ReduceScatter(const at::Tensor& output, const at::Tensor& input) override {
    CheckInPlace(output, input);
    return Start(Collective("reduce-scatter", input), [&](Flight& flight) {
      return gloo_->ReduceScatter(flight.Output(output), flight.Input(input));
    });
  }
  Work SendReceive(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    CallOrder::Call call = {group_, rank_};
    for (const auto& [peer, tensor] : sends)
      call.sends[peer].push_back(static_cast<int64_t>(tensor.nbytes()));
    for (const auto& [peer, tensor] : receives)
      call.receives[peer].push_back(static_cast<int64_t>(tensor.nbytes()));
    return Start(call, [&](Flight& flight) {
      std::vector<Message> leaving = sends;
      std::vector<Message> arriving = receives;
      for (Message& message : leaving) message.tensor = flight.Input(message.tensor);
      for (Message& message : arriving) message.tensor = flight.Output(message.tensor);
      return gloo_->SendReceive(leaving, arriving);
    });
  }

 private:
  CallOrder::Call Collective(std::string_view kind, const at::Tensor& tensor) const {
    return {group_, rank_,
            absl::StrCat(kind, " of ", tensor.numel(), " ", c10::toString(tensor.scalar_type()))};
  }

  // The one overlap that NCCL allows.
  void CheckInPlace(const at::Tensor& part, const at::Tensor& whole) const {
    KEEL_CHECK(part.scalar_type() == whole.scalar_type());
    KEEL_CHECK(!part.is_alias_of(whole) ||
               part.storage_offset() == whole.storage_offset() + rank_ * part.numel());
  }

  Work Start(CallOrder::Call call, const std::function<Work(Flight&)>& post) const {
    const auto made = order_->Make(std::move(call));
    const auto flight = std::make_shared<Flight>();
    Work work = post(*flight);
    flight->Depart();
    return Work([made, flight, work = std::move(work), order = order_, patience = patience_,
                 launched = HeavyLaunches()]() mutable {
      Overlaps& of_kind = overlaps[made->collective.substr(0, made->collective.find(' '))];
      ++of_kind.calls;
      if (HeavyLaunches() > launched) ++of_kind.hidden;
      order->Await(*made, patience);
      work.Wait();
      flight->Land();
    });
  }

  std::shared_ptr<Communicator> gloo_;
  std::shared_ptr<CallOrder> order_;
  std::chrono::seconds patience_;
  std::string group_;
  int rank_;
};

class StrictBackend : public DeviceBackend {
  std::shared_ptr<Communicator> ConnectDevices(const Rendezvous& rendezvous,
                                               const std::string& group_name, int rank,
                                               int size) const override {
    Config defaults;
    const auto gloo = Must(Registry<Backend>::Make("gloo", defaults.Section("")));
    return std::make_shared<Strict>(gloo->Connect(rendezvous, group_name, rank, size), rendezvous,
                                    group_name, rank, size);
  }
};
KEEL_REGISTER(Backend, "test_strict", StrictBackend, "");

}  // namespace

std::map<std::string, Overlaps> TakeOverlaps() { return std::exchange(overlaps, {}); }

}  // namespace keel
