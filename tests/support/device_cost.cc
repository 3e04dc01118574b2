#include "tests/support/device_cost.h"

#include <algorithm>
#include <string>

#include <ATen/core/ivalue.h>

namespace keel {
namespace {

std::vector<at::Tensor> TensorsIn(const c10::IValue& value) {
  if (value.isTensor()) return {value.toTensor()};
  std::vector<at::Tensor> tensors;
  if (!value.isList()) return tensors;
  for (const c10::IValue& each : value.toListRef())
    std::ranges::copy(TensorsIn(each), std::back_inserter(tensors));
  return tensors;
}

}  // namespace

DeviceCost& ThreadDeviceCost() {
  thread_local DeviceCost cost;
  return cost;
}

void CountBytes(const std::vector<at::Tensor>& tensors) {
  for (const at::Tensor& tensor : tensors) {
    if (!tensor.defined() || tensor.is_cpu()) continue;
    auto bytes = static_cast<int64_t>(tensor.itemsize());
    for (int64_t dim = 0; dim < tensor.dim(); ++dim)
      bytes *= tensor.stride(dim) == 0 ? std::min<int64_t>(tensor.size(dim), 1) : tensor.size(dim);
    ThreadDeviceCost().bytes += bytes;
  }
}

void CountOperator(const std::vector<at::Tensor>& tensors) {
  ++ThreadDeviceCost().operators;
  CountBytes(tensors);
}

void CountAtenOperator(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments,
                       c10::ArrayRef<c10::IValue> results) {
  // An indexing operator touches only the selected rows of its first argument.
  const std::string& name = schema.name();
  const auto tensor = [&](size_t index) { return arguments[index].toTensor(); };
  if (name == "aten::index_select" || name == "aten::gather")
    return CountOperator({tensor(2), results[0].toTensor(), results[0].toTensor()});
  if (name == "aten::index_copy") return CountOperator({tensor(2), tensor(3), tensor(3)});
  if (name == "aten::index_add") return CountOperator({tensor(2), tensor(3), tensor(3), tensor(3)});

  CountOperator({});
  const bool only_writes = name == "aten::zero_" || name == "aten::fill_";
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!schema.arguments()[i].is_out() && !only_writes) CountBytes(TensorsIn(arguments[i]));
  }
  for (const c10::IValue& result : results) CountBytes(TensorsIn(result));
}

}  // namespace keel
