#include "python/native/conversions.h"

#include <algorithm>
#include <string>

namespace keel::python {
namespace {

namespace py = pybind11;

// `names` are those of the enumerators, in order. The Python side has checked `name`.
template <typename Enum>
Enum Named(const py::object& name, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, name.cast<std::string>());
  KEEL_CHECK(found != names.end());
  return static_cast<Enum>(found - names.begin());
}

Per ToPer(const py::object& name) { return Named<Per>(name, {"token", "sequence", "example"}); }

py::object ReadOption(const std::string& key, py::handle option, Options& options) {
  const auto help = option.attr("help").cast<std::string>();
  const auto choices = option.attr("choices").cast<std::vector<std::string>>();
  const py::object fallback = option.attr("default");
  if (!choices.empty()) return py::cast(options.Choice(key, choices, help));
  if (py::isinstance<py::bool_>(fallback))
    return py::cast(options.Bool(key, fallback.cast<bool>(), help));
  if (py::isinstance<py::float_>(fallback))
    return py::cast(options.Number(key, fallback.cast<double>(), help));
  if (py::isinstance<py::int_>(fallback))
    return py::cast(options.Int(key, fallback.cast<int64_t>(), {.min = -Options::kNoLimit}, help));
  return py::cast(options.String(key, fallback.cast<std::string>(), help));
}

Values ToValues(py::handle values) {
  const auto over = Named<Average::Over>(
      values.attr("average"), {"tokens", "sequence_means", "sequence_sums", "constant_length"});
  return {ToPer(values.attr("per")),
          values.attr("value").cast<at::Tensor>(),
          values.attr("weight").cast<std::optional<at::Tensor>>().value_or(at::Tensor()),
          {over, values.attr("length").cast<double>()}};
}

}  // namespace

py::dict ReadOptions(py::handle declared, Options& options) {
  py::dict values;
  for (const py::handle option : declared) {
    const auto key = option.attr("key").cast<std::string>();
    values[key.c_str()] = ReadOption(key, option, options);
  }
  return values;
}

Needs ToNeeds(py::handle needs) {
  const auto is_set = [&](const char* name) { return py::bool_(needs.attr(name)).cast<bool>(); };
  std::vector<NumberColumn> columns;
  for (const py::handle column : needs.attr("columns")) {
    columns.push_back({.key = column.attr("key").cast<std::string>(),
                       .per = ToPer(column.attr("per")),
                       .fallback = column.attr("default").cast<std::optional<double>>(),
                       .lowest = column.attr("lowest").cast<double>(),
                       .highest = column.attr("highest").cast<double>()});
  }
  return {.responses = Named<Responses>(needs.attr("responses"), {"one", "pair", "group"}),
          .reference = is_set("reference"),
          .old_policy = is_set("old_policy"),
          .columns = std::move(columns),
          .scalar_head =
              Named<ScalarHead>(needs.attr("scalar_head"), {"none", "before_token", "after_token"}),
          .logit_values = needs.attr("logit_values").cast<int>(),
          .teacher = is_set("teacher"),
          .mismatched = is_set("mismatched")};
}

void AddTerms(py::handle terms, Terms& out) {
  for (const py::handle term : terms) {
    const auto [role, name, given, coefficient] =
        term.cast<std::tuple<std::string, std::string, py::object, double>>();
    const Values values = ToValues(given);
    if (role == "minimize") out.Minimize(name, values, coefficient);
    if (role == "mean") out.Report(name, values);
    if (role == "sum") out.ReportSum(name, values);
    if (role == "min") out.ReportMin(name, values);
    if (role == "max") out.ReportMax(name, values);
  }
}

}  // namespace keel::python
