#include "python/native/call.h"

#include <memory>
#include <stdexcept>
#include <type_traits>

namespace keel::python {
namespace {

template <typename Input>
const Input& InputOf(const Call& call) {
  const Input* input = nullptr;
  if constexpr (std::is_same_v<Input, TokenScores>) input = call.tokens;
  if constexpr (std::is_same_v<Input, SequenceScores>) input = call.sequences;
  if constexpr (std::is_same_v<Input, BatchScores>) input = call.batch;
  if (input == nullptr) throw std::runtime_error("scores are valid only until compute returns");
  return *input;
}

// The method runs without the GIL, because it may wait for a rank that is another thread.
template <typename Input, typename Result, typename... Arguments>
auto Bound(Result (Input::*method)(Arguments...) const) {
  return [method](Call& call, Arguments... arguments) {
    const Input& input = InputOf<Input>(call);
    try {
      const pybind11::gil_scoped_release released;
      return (input.*method)(arguments...);
    } catch (const c10::Error& error) {
      throw std::runtime_error(error.what_without_backtrace());
    } catch (...) {
      call.failure = std::current_exception();
      throw;
    }
  };
}

// Picks the overload of a pooling method that takes the caller as text.
template <typename Result>
auto Pooling(Result (SequenceScores::*method)(const at::Tensor&, std::string_view) const) {
  return Bound(method);
}

}  // namespace

void BindCall(pybind11::module_& module) {
  pybind11::class_<Call, std::shared_ptr<Call>>(module, "Call")
      .def("log_prob", Bound(&TokenScores::log_prob))
      .def("entropy", Bound(&TokenScores::entropy))
      .def("log_sum_exp", Bound(&TokenScores::log_sum_exp))
      .def("mean_logit", Bound(&TokenScores::mean_logit))
      .def("top_is_right", Bound(&TokenScores::top_is_right))
      .def("scalar", Bound(&TokenScores::scalar))
      .def("from_logits", Bound(&TokenScores::from_logits))
      .def("reference_log_prob", Bound(&TokenScores::reference_log_prob))
      .def("old_log_prob", Bound(&TokenScores::old_log_prob))
      .def("column", Bound(&TokenScores::column))
      .def("advantage", Bound(&TokenScores::advantage))
      .def("token_id", Bound(&TokenScores::token_id))
      .def("position", Bound(&TokenScores::position))
      .def("sequence_length", Bound(&TokenScores::sequence_length))
      .def("response_index", Bound(&TokenScores::response_index))
      .def("response_length", Bound(&TokenScores::response_length))
      .def("sum", Pooling(&SequenceScores::Sum))
      .def("mean", Pooling(&SequenceScores::Mean))
      .def("last", Pooling(&SequenceScores::Last))
      .def("gather", Pooling(&SequenceScores::Gather))
      .def("scatter", Bound(&SequenceScores::Scatter))
      .def("spread", Bound(&SequenceScores::Spread))
      .def("length", Bound(&SequenceScores::length))
      .def("sequence_column", Bound(&SequenceScores::sequence_column))
      .def("example_column", Bound(&SequenceScores::example_column))
      .def("chosen", Bound(&SequenceScores::Chosen))
      .def("rejected", Bound(&SequenceScores::Rejected))
      .def("groups", Bound(&SequenceScores::Groups))
      .def("from_pairs", Bound(&SequenceScores::FromPairs))
      .def("from_examples", Bound(&SequenceScores::FromExamples))
      .def("mismatched_log_ratio", Bound(&BatchScores::mismatched_log_ratio));
}

}  // namespace keel::python
