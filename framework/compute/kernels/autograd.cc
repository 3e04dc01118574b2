#include "framework/compute/kernels/autograd.h"

#include <torch/csrc/autograd/custom_function.h>

#include "framework/core/base/status.h"

namespace keel {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct Closure : torch::CustomClassHolder {
  variable_list outputs;
  JointBackwardFunction backward;
};

// NOLINTBEGIN(readability-identifier-naming): autograd gives the names.
struct ClosureFunction : torch::autograd::Function<ClosureFunction> {
  static variable_list forward(AutogradContext* context, at::TensorList /*inputs*/,
                               const c10::intrusive_ptr<Closure>& closure) {
    context->saved_data["closure"] = c10::IValue::make_capsule(closure);
    // The outputs are new handles on the same data. If `backward` captured the graph's own output,
    // the reference cycle would never be freed.
    variable_list outputs = std::exchange(closure->outputs, {});
    for (at::Tensor& output : outputs) output = output.tensor_data();
    return outputs;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const auto closure =
        c10::static_intrusive_pointer_cast<Closure>(context->saved_data["closure"].toCapsule());
    KEEL_CHECK(closure->backward != nullptr);
    variable_list input_grads = std::exchange(closure->backward, nullptr)(grads);
    input_grads.resize(input_grads.size() + 2);  // The anchor and closure get no gradient.
    return input_grads;
  }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

std::vector<at::Tensor> WithJointBackward(const std::vector<at::Tensor>& outputs,
                                          const std::vector<at::Tensor>& inputs,
                                          JointBackwardFunction backward) {
  if (!c10::GradMode::is_enabled()) return outputs;
  for (const at::Tensor& output : outputs) KEEL_CHECK(!output.requires_grad());
  const auto closure = c10::make_intrusive<Closure>();
  closure->outputs = outputs;
  closure->backward = std::move(backward);
  // The anchor is an empty extra input that requires a gradient. It puts the outputs into the
  // autograd graph even if no real input requires one.
  std::vector<at::Tensor> anchored = inputs;
  anchored.push_back(at::empty({0}, outputs.front().options()).requires_grad_());
  return ClosureFunction::apply(at::TensorList(anchored), closure);
}

at::Tensor WithBackward(const at::Tensor& output, const std::vector<at::Tensor>& inputs,
                        BackwardFunction backward) {
  return WithJointBackward({output}, inputs,
                           [backward = std::move(backward)](const variable_list& grads) {
                             return backward(grads.front());
                           })
      .front();
}

at::Tensor Use(Parameter& parameter) {
  const auto tracked = [](Parameter& stored) {
    return WithBackward(stored.value, {}, [&stored](const at::Tensor& grad) {
      if (!stored.frozen) stored.grad.add_(grad);
      return std::vector<at::Tensor>();
    });
  };
  if (!parameter.lora) return tracked(parameter);
  const auto [a, b, scale] = *parameter.lora;
  const at::Tensor update = tracked(*b).mm(tracked(*a));
  return tracked(parameter).add(parameter.is_transposed ? update.t() : update, scale);
}

}  // namespace keel
