// keel._native: Keel's command and its checks of a loss, inside a Python process.

#include <algorithm>
#include <string>
#include <vector>

#include "framework/runtime/job/plugins.h"
#include "framework/runtime/verify/loss_checks.h"
#include "python/native/call.h"
#include "python/native/python_loss.h"
#include "tools/cli/command_line.h"
#include "tools/cli/commands.h"
#include "tools/cli/python_host.h"

namespace keel::python {
namespace {

int RunCommand(std::vector<std::string> words, std::vector<std::string> own_command) {
  PythonHost() = std::move(own_command);
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  return RunCommandLine(static_cast<int>(words.size()), argv.data());
}

int CheckLoss(const std::string& name, const std::vector<std::string>& overrides,
              const std::string& plugin) {
  const LossUnderTest loss = {name, overrides, plugin};
  const absl::Status gradient = CheckLossGradient(loss);
  return Conclude(gradient.ok() ? CheckLossOnLayouts(loss) : gradient);
}

}  // namespace
}  // namespace keel::python

// Keel runs without the GIL, as autograd requires. A Python loss takes it for each call.
PYBIND11_MODULE(_native, module) {
  using WithoutGil = pybind11::call_guard<pybind11::gil_scoped_release>;
  keel::SetPythonLoader(keel::python::LoadLosses);
  keel::python::BindCall(module);
  module.def("run_command_line", keel::python::RunCommand, WithoutGil());
  module.def("check_loss", keel::python::CheckLoss, WithoutGil());
}
