// A trainer that fails on request, for the tests of what a job survives.

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <stdexcept>

#include <keel/modules.h>
#include <keel/trainer.h>

#include "framework/compute/device/device.h"

namespace keel {
namespace {

std::atomic<bool> device_is_held_up = false;

// As a GPU looks from the host while one of its collectives waits for another rank.
class HeldUp : public Device {
 public:
  int Count() const override { return 1; }
  bool is_host() const override { return true; }
  std::string Describe(int /*index*/) const override { return "a stand-in"; }
  int64_t MemoryBytes() const override { return int64_t{1} << 40; }
  c10::Device Claim(int /*index*/, bool /*deterministic*/) const override { return c10::kCPU; }
  bool IsBusy(int /*index*/) const override { return device_is_held_up; }
  int64_t PeakMemoryBytes() const override { return 0; }
};
KEEL_REGISTER(Device, "held_up", HeldUp, "Is busy once the trainer stalls");

// The driver does not answer while the rank's own thread waits for the device.
class Unanswering : public HeldUp {
 public:
  bool IsBusy(int /*index*/) const override {
    while (device_is_held_up) pause();
    return false;
  }
};
KEEL_REGISTER(Device, "unanswering", Unanswering, "Blocks whoever asks once the trainer stalls");

// Each process sees one GPU, as under Slurm. TEST_GPUS has a digit for each rank, which says which
// GPU that is. GPU n has 10 n GiB.
class OneVisibleGpu : public HeldUp {
 public:
  bool is_host() const override { return false; }
  std::string_view backend() const override { return "exclusive"; }
  std::string Identify(int /*index*/) const override { return std::to_string(Number()); }
  int64_t MemoryBytes() const override { return int64_t{10} * Number() << 30; }

 private:
  static int Number() {
    return std::getenv("TEST_GPUS")[std::stoi(std::getenv("SLURM_PROCID"))] - '0';
  }
};
KEEL_REGISTER(Device, "one_visible_gpu", OneVisibleGpu, "Is the GPU that TEST_GPUS gives the rank");

class Exclusive : public Backend {
 public:
  explicit Exclusive(Options& options) : gloo_(Registry<Backend>::Make("gloo", options).value()) {}

  std::shared_ptr<Communicator> Connect(const Rendezvous& rendezvous, const std::string& group_name,
                                        int rank, int size) const override {
    return gloo_->Connect(rendezvous, group_name, rank, size);
  }

 private:
  std::unique_ptr<Backend> gloo_;
};
KEEL_REGISTER(Backend, "exclusive", Exclusive, "Gloo, standing in for NCCL");

class Crawling : public Schedule {
 public:
  void Run(Stage& stage) const override {
    device_is_held_up = true;
    for (int64_t i = 0; i < stage.micro_batches(); ++i) {
      sleep(1);
      stage.Forward({.micro_batch = i}, {});
      if (stage.trains()) stage.Backward({.micro_batch = i}, {});
    }
  }
};
KEEL_REGISTER(Schedule, "crawling", Crawling, "Keeps the device busy for a second a micro-batch");

class Faulty : public Trainer {
 public:
  explicit Faulty(Options& options)
      : fault_(options.Choice(
            "fault", {"hang", "stall", "throw", "exit", "die", "die_once", "suspend", "pause"},
            "")),
        rank_(options.Int("on_rank", 0, {}, "")),
        step_(options.Int("at_step", 0, {}, "")) {}

  Responses responses() const override { return Responses::kOne; }

  absl::StatusOr<Metrics> Step(Training& training, int64_t step) override {
    if (step == step_ && fault_ == "stall") {
      device_is_held_up = training.world().rank() != rank_;
      while (true) pause();
    }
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
    if (fault_ == "exit") _exit(0);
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
