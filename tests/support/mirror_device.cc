#include "tests/support/mirror_device.h"

#include <set>
#include <utility>

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/library.h>

#include "framework/compute/device/device.h"
#include "framework/core/registry/registry.h"
#include "tests/support/device_cost.h"

namespace keel {
namespace {

thread_local std::vector<std::string> stalls;
thread_local bool is_in_operator =
    false;  // Its copies are how the mirror works, and not the caller's.

class MirrorAllocator : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    void* block = c10::alloc_cpu(bytes);
    return {block, block, c10::free_cpu, Mirror()};
  }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

c10::Allocator* TheAllocator() {
  static MirrorAllocator allocator;
  return &allocator;
}

constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);

at::Tensor Empty(at::IntArrayRef size, std::optional<at::ScalarType> type,
                 std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
                 std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(size, TheAllocator(), kKeys, c10::dtype_or_default(type),
                                   format);
}

at::Tensor EmptyStrided(at::IntArrayRef size, at::IntArrayRef stride,
                        std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                        std::optional<at::Device> /*device*/, std::optional<bool> /*pinned*/) {
  return at::detail::empty_strided_generic(size, stride, TheAllocator(), kKeys,
                                           c10::dtype_or_default(type));
}

at::Tensor Copy(const at::Tensor& from, const at::Tensor& to, bool non_blocking) {
  if (!is_in_operator && to.is_cpu()) stalls.emplace_back("a copy to the host");
  if (!is_in_operator && from.is_cpu() && !non_blocking)
    stalls.emplace_back("a blocking copy to the device");
  if (!is_in_operator && to.numel() > 0) {
    if (from.is_cpu()) {
      ++ThreadDeviceCost().uploads;
    } else {
      CountOperator({from, to});
    }
  }
  HostView(to).copy_(HostView(from));
  return to;
}

at::Tensor CopyAndResize(const at::Tensor& from, const at::Tensor& to) {
  return Copy(from, to.sizes() == from.sizes() ? to : to.resize_(from.sizes()),
              /*non_blocking=*/false);
}

// A GPU takes a scalar from the host as an argument of its kernel, and nothing larger.
void CheckIsHere(const c10::IValue& argument, const std::string& name) {
  if (argument.isList()) {
    for (const c10::IValue& each : argument.toListRef()) CheckIsHere(each, name);
  }
  if (!argument.isTensor() || !argument.toTensor().defined()) return;
  TORCH_CHECK(!argument.toTensor().is_cpu() || argument.toTensor().dim() == 0, name,
              " is given tensors on the device and on the host");
}

void RunOnHost(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  // Their results, or the sizes of those, are needed on the host.
  static const std::set<std::string> that_wait = {"aten::_local_scalar_dense",
                                                  "aten::equal",
                                                  "aten::index",
                                                  "aten::masked_select",
                                                  "aten::nonzero",
                                                  "aten::repeat_interleave",
                                                  "aten::_unique2"};
  const std::string& name = op.schema().name();
  const std::vector<c10::IValue> arguments =
      torch::jit::last(*stack, op.schema().arguments().size()).vec();
  for (const c10::IValue& argument : arguments) CheckIsHere(argument, name);
  if (that_wait.contains(name)) stalls.push_back(name);
  const bool was_in_operator = std::exchange(is_in_operator, true);
  at::native::cpu_fallback(op, stack, /*error_on_views=*/true);
  is_in_operator = was_in_operator;
  CountAtenOperator(op.schema(), arguments, torch::jit::last(*stack, op.schema().returns().size()));
}

// One device with one stream.
class Guard : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return c10::DeviceType::PrivateUse1; }
  c10::Device getDevice() const override { return {type(), 0}; }
  c10::Device exchangeDevice(c10::Device /*device*/) const override { return getDevice(); }
  void setDevice(c10::Device /*device*/) const override {}
  void uncheckedSetDevice(c10::Device /*device*/) const noexcept override {}
  c10::Stream getStream(c10::Device /*device*/) const override {
    return c10::Stream(c10::Stream::DEFAULT, getDevice());
  }
  c10::Stream exchangeStream(c10::Stream stream) const override { return stream; }
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }
};

// NOLINTBEGIN(bugprone-throwing-static-initialization)
TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", Empty);
  library.impl("empty_strided", EmptyStrided);
  library.impl("_copy_from", Copy);
  library.impl("_copy_from_and_resize", CopyAndResize);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("resize_", at::native::resize_);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<RunOnHost>());
}

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard)
// NOLINTEND(bugprone-throwing-static-initialization)

class Hooks : public at::PrivateUse1HooksInterface {
 public:
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
};

class MirrorKind : public Device {
 public:
  int Count() const override { return 64; }
  std::string Describe(int /*index*/) const override {
    return "the host's memory under a GPU's rules";
  }
  int64_t MemoryBytes() const override { return int64_t{1} << 40; }
  int Multiprocessors() const override { return 132; }
  std::string_view backend() const override { return "test_strict"; }
  c10::Device Claim(int /*index*/, bool /*deterministic*/) const override { return Mirror(); }
  void WaitUntilIdle() const override { stalls.emplace_back("a wait until it is idle"); }
  int64_t PeakMemoryBytes() const override { return 12345; }
  std::optional<double> RatedFlops(c10::ScalarType /*type*/) const override { return 1e6; }
};
KEEL_REGISTER(Device, "test_mirror", MirrorKind, "");

}  // namespace

c10::Device Mirror() {
  [[maybe_unused]] static const bool registered = [] {
    c10::register_privateuse1_backend("mirror");
    at::RegisterPrivateUse1HooksInterface(new Hooks);
    return true;
  }();
  return {c10::DeviceType::PrivateUse1, 0};
}

at::Tensor HostView(const at::Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  if (tensor.numel() == 0) return at::empty(tensor.sizes(), tensor.dtype());
  return at::from_blob(
      tensor.data_ptr(), tensor.sizes(), tensor.strides(),
      [storage = tensor.storage()](void* /*data*/) {}, tensor.scalar_type());
}

std::vector<std::string> TakeStalls() { return std::exchange(stalls, {}); }

}  // namespace keel
