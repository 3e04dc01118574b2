#include "python/native/python_loss.h"

#include <memory>
#include <stdexcept>
#include <string>

#include "python/native/call.h"
#include "python/native/conversions.h"

namespace keel::python {
namespace {

namespace py = pybind11;

py::module_ Bridge() { return py::module_::import("keel._bridge"); }

// Prints the error's traceback, and returns a line that describes it.
std::string Reported(const py::error_already_set& error) {
  if (error.trace()) PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
  return Bridge().attr("describe")(error.value()).cast<std::string>();
}

// A Python object that any thread may copy and destroy without holding the GIL.
using Shared = std::shared_ptr<const py::object>;

Shared Share(py::object object) {
  return {new py::object(std::move(object)), [](const py::object* owned) {
            PyGILState_STATE state = PyGILState_Ensure();
            delete owned;
            PyGILState_Release(state);
          }};
}

// What Keel keeps of a keel._bridge.Instance.
struct Instance {
  Shared object;
  Needs needs;
  bool stops_gradient = false;
  std::string digest;
};

template <typename Base, typename Input>
class PythonLoss : public Base {
 public:
  explicit PythonLoss(Instance instance) : instance_(std::move(instance)) {}

  Needs needs() const override { return instance_.needs; }
  bool stops_gradient() const override { return instance_.stops_gradient; }
  std::string code_digest() const override { return instance_.digest; }

  void Compute(const Input& in, Terms& out) const override {
    const auto call = std::make_shared<Call>(Call{.tokens = &in});
    if constexpr (std::is_base_of_v<SequenceScores, Input>) call->sequences = &in;
    if constexpr (std::is_base_of_v<BatchScores, Input>) call->batch = &in;
    const py::gil_scoped_acquire acquired;
    std::string problem;
    try {
      AddTerms(instance_.object->attr("compute")(call), out);
    } catch (const py::error_already_set& error) {
      problem = Reported(error);
    }
    if (const std::exception_ptr failure = std::exchange(*call, {}).failure)
      std::rethrow_exception(failure);
    if (!problem.empty()) throw std::runtime_error(problem);
  }

  std::vector<at::Tensor> FromLogits(const Logits& logits) const override {
    const py::gil_scoped_acquire acquired;
    try {
      const py::object values =
          instance_.object->attr("from_logits")(logits.model, logits.teacher, logits.token_id);
      return values.cast<std::vector<at::Tensor>>();
    } catch (const py::error_already_set& error) {
      throw std::runtime_error(Reported(error));
    }
  }

 private:
  Instance instance_;
};

// A constructor cannot fail, so an error goes into the config, which is then refused.
std::unique_ptr<Loss> MakeLoss(const py::object& definition, Options& options) {
  const py::gil_scoped_acquire acquired;
  Instance instance = {.digest = definition.attr("digest").cast<std::string>()};
  try {
    const py::object made =
        definition.attr("make")(ReadOptions(definition.attr("options"), options));
    instance.object = Share(made);
    instance.needs = ToNeeds(made.attr("needs"));
    instance.stops_gradient = made.attr("stops_gradient").cast<bool>();
  } catch (const py::error_already_set& error) {
    options.Refuse("name", "cannot be set up: " + Reported(error));
  }
  const auto scope = definition.attr("scope").cast<std::string>();
  if (scope == "token") return std::make_unique<PythonLoss<TokenLoss, TokenScores>>(instance);
  if (scope == "batch") return std::make_unique<PythonLoss<BatchLoss, BatchScores>>(instance);
  return std::make_unique<PythonLoss<SequenceLoss, SequenceScores>>(instance);
}

}  // namespace

absl::Status LoadLosses(const fs::path& path) {
  const py::gil_scoped_acquire acquired;
  try {
    const py::object file = py::module_::import("os").attr("fsdecode")(py::bytes(path.string()));
    for (const py::handle each : Bridge().attr("load_plugin")(file)) {
      const Shared definition = Share(py::reinterpret_borrow<py::object>(each));
      Registry<Loss>::AddFactory(
          each.attr("name").cast<std::string>(), each.attr("summary").cast<std::string>(),
          [definition](Options& options) { return MakeLoss(*definition, options); });
    }
  } catch (const py::error_already_set& error) {
    return InputError(Reported(error));
  }
  return absl::OkStatus();
}

}  // namespace keel::python
