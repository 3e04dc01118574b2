#include "framework/compute/collectives/device_backend.h"

#include <functional>
#include <stdexcept>
#include <utility>

#include "framework/core/config/config.h"
#include "framework/core/registry/registry.h"

namespace keel {
namespace {

using Connection = std::shared_ptr<Communicator>;

class Router : public Communicator {
 public:
  Router(Connection devices, std::function<Connection()> connect_hosts)
      : devices_(std::move(devices)), connect_hosts_(std::move(connect_hosts)) {}

  Work AllReduce(const at::Tensor& tensor, Reduce op) override {
    return For(tensor).AllReduce(tensor, op);
  }
  Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                const at::Tensor& input, const std::vector<int64_t>& input_sizes) override {
    return For(input).AllToAll(output, output_sizes, input, input_sizes);
  }
  Work AllGather(const at::Tensor& output, const at::Tensor& input) override {
    return For(input).AllGather(output, input);
  }
  Work ReduceScatter(const at::Tensor& output, const at::Tensor& input) override {
    return For(input).ReduceScatter(output, input);
  }
  Work SendReceive(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    const at::Tensor& any = (sends.empty() ? receives : sends).front().tensor;
    // The CPU connection cannot be opened here, because connecting needs every rank of the group,
    // and only two ranks take part in a message.
    if (any.is_cpu() && hosts_ == nullptr)
      throw std::logic_error(
          "a message of host tensors must follow a collective of such, as Barrier");
    return For(any).SendReceive(sends, receives);
  }

 private:
  Communicator& For(const at::Tensor& tensor) {
    if (!tensor.is_cpu()) return *devices_;
    if (hosts_ == nullptr) hosts_ = connect_hosts_();
    return *hosts_;
  }

  Connection devices_;
  Connection hosts_;
  std::function<Connection()> connect_hosts_;
};

}  // namespace

Connection DeviceBackend::Connect(const Rendezvous& rendezvous, const std::string& group_name,
                                  int rank, int size) const {
  const auto connect_hosts = [=] {
    Config defaults;
    return Registry<Backend>::Make("gloo", defaults.Section(""))
        .value()
        ->Connect(rendezvous, group_name + "-hosts", rank, size);
  };
  if (rendezvous.device.is_cpu()) return connect_hosts();
  return std::make_shared<Router>(ConnectDevices(rendezvous, group_name, rank, size),
                                  connect_hosts);
}

}  // namespace keel
