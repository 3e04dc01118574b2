// A trainer that fails on request, for the tests of what a job survives.

#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include <keel/trainer.h>

namespace keel {
namespace {

class Faulty : public Trainer {
 public:
  explicit Faulty(Options& options)
      : fault_(
            options.Choice("fault", {"hang", "throw", "die", "die_once", "suspend", "pause"}, "")),
        rank_(options.Int("on_rank", 0, {}, "")),
        step_(options.Int("at_step", 0, {}, "")) {}

  Responses responses() const override { return Responses::kOne; }

  absl::StatusOr<Metrics> Step(Training& training, int64_t step) override {
    if (step == step_ && training.world().rank() == rank_) Fail(training.run_folder());
    return Trainer::Step(training, step);
  }

 private:
  // The file "fault" tells the test that the moment has come, and a pause lasts until "go" is
  // there.
  void Fail(const fs::path& run) const {
    if (fault_ == "die_once" && Exists(run / "fault")) return;
    WriteFile(run / "fault", "").IgnoreError();
    if (fault_ == "throw") throw std::runtime_error("a bug in the trainer");
    while (fault_ == "hang" || (fault_ == "pause" && !Exists(run / "go"))) usleep(1000);
    if (fault_ != "pause") kill(getpid(), fault_ == "suspend" ? SIGSTOP : SIGKILL);
  }

  std::string fault_;
  int64_t rank_;
  int64_t step_;
};
KEEL_REGISTER(Trainer, "faulty", Faulty, "Fails on one rank at one step");

}  // namespace
}  // namespace keel
