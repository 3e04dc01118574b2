// Modules of several kinds, in a shared library.

#include <iostream>

#include <keel/modules.h>
#include <keel/reward.h>

namespace keel {
namespace {

// Shows whether any of the plugin's code has run.
[[maybe_unused]] const bool announced = static_cast<bool>(std::cerr << "the plugin is loaded\n");

class Halving : public RateSchedule {
 public:
  double Fraction(int64_t done, int64_t /*total*/) const override { return 1.0 / (1 << done); }
};
KEEL_REGISTER(RateSchedule, "halving", Halving, "Halves at each step");

// It declares a state, and does not hand it over.
class Secretive : public Optimizer {
 public:
  void Step(const std::vector<OwnedSlice>& slices, double rate) override {
    for (const OwnedSlice& slice : slices) slice.value.add_(slice.grad, -rate);
  }
  int state_size() const override { return 1; }
};
KEEL_REGISTER(Optimizer, "secretive", Secretive, "Has no GetState");

class CountTokens : public CompletionReward {
 public:
  bool needs_text() const override { return false; }
  absl::StatusOr<double> ScoreOne(const Completion& completion) const override {
    return static_cast<double>(completion.ids.size());
  }
};
KEEL_REGISTER_REWARD("count_tokens", CountTokens, "The response's length");

class Greeter : public Logger {
 public:
  explicit Greeter(Options& options) : word_(options.String("greeting", "hello", "What to say")) {}

  absl::Status Open(const Run& /*run*/) override { return absl::OkStatus(); }
  absl::Status Log(const Metrics& metrics) override {
    std::cout << word_ << " " << metrics.At("lr") << "\n";
    return absl::OkStatus();
  }

 private:
  std::string word_;
};
KEEL_REGISTER(Logger, "greeter", Greeter, "Greets each step");

}  // namespace
}  // namespace keel
