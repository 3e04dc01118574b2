// Runs the checks that Keel's own losses pass: the gradient must match finite differences, and
// every parallel layout must give the same results. The argument is the plugin's path.

#include <iostream>

#include <keel/loss_checks.h>

int main(int argc, char** argv) {
  const keel::LossUnderTest loss = {.name = "my_loss", .overrides = {}, .plugin = argv[argc - 1]};
  absl::Status status = keel::CheckLossGradient(loss);
  status.Update(keel::CheckLossOnLayouts(loss));
  std::cout << (status.ok() ? "passed" : status.message()) << "\n";
  return status.ok() ? 0 : 1;
}
