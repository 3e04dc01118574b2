#include "parallel/pipeline/timetable.h"

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "framework/core/base/status.h"

namespace keel {
namespace {

// With a `direction` of 1, returns the pass that consumes the result of `pass`. With -1, returns
// the pass that produces its input. There is none beyond the ends of the pipeline.
std::optional<Pass> Neighbour(Pass pass, int direction, int chunks) {
  pass.slot.chunk += pass.backward ? -direction : direction;
  return pass.slot.chunk >= 0 && pass.slot.chunk < chunks ? std::optional(pass) : std::nullopt;
}

// Returns the passes that run in each tick. A stage runs at most one pass in a tick.
std::vector<std::vector<Pass>> Ticks(const std::vector<std::vector<Pass>>& orders, int chunks) {
  std::vector<std::vector<Pass>> ticks;
  std::vector<size_t> next(orders.size());
  std::set<Pass> done;
  while (true) {
    std::vector<Pass> tick;
    bool finished = true;
    for (size_t stage = 0; stage < orders.size(); ++stage) {
      if (next[stage] == orders[stage].size()) continue;
      finished = false;
      const std::optional<Pass> source = Neighbour(orders[stage][next[stage]], -1, chunks);
      if (!source || done.contains(*source)) tick.push_back(orders[stage][next[stage]++]);
    }
    if (finished) return ticks;
    KEEL_CHECK(!tick.empty());  // An empty tick means that the schedule deadlocks.
    done.insert(tick.begin(), tick.end());
    ticks.push_back(std::move(tick));
  }
}

class Simulator {
 public:
  Simulator(int chunks, Stage& stage)
      : chunks_(chunks), stage_(stage), pipeline_(stage.pipeline()) {}

  void RunTick(const std::vector<Pass>& tick) {
    const auto batch = std::make_shared<Work>();
    std::vector<Message> sends;
    std::vector<Message> receives;
    for (const Pass& pass : tick) {
      const std::optional<Pass> consumer = Neighbour(pass, 1, chunks_);
      at::Tensor result = IsMine(pass) ? Run(pass) : at::Tensor();
      if (!consumer) continue;
      if (IsMine(pass) && !IsMine(*consumer))
        sends.push_back({StageOf(*consumer), result.contiguous()});
      if (!IsMine(*consumer)) continue;
      if (!IsMine(pass)) {
        const int64_t micro_batch = pass.slot.micro_batch;
        result =
            pass.backward ? stage_.EmptyGradient(micro_batch) : stage_.EmptyActivation(micro_batch);
        receives.push_back({StageOf(pass), result});
      }
      inputs_[*consumer] = {result, batch};
    }
    if (sends.empty() && receives.empty()) return;
    *batch = pipeline_.SendReceive(sends, receives);
    batches_.push_back(batch);
    WaitUntilLeft(2 * pipeline_.size());  // Frees the tensors of old sends.
  }

  void WaitUntilLeft(size_t count) {
    for (; batches_.size() > count; batches_.pop_front()) batches_.front()->Wait();
  }

 private:
  struct Input {
    at::Tensor tensor;
    std::shared_ptr<Work> arrival;
  };

  int StageOf(const Pass& pass) const { return pass.slot.chunk % pipeline_.size(); }
  bool IsMine(const Pass& pass) const { return StageOf(pass) == pipeline_.rank(); }

  at::Tensor Run(const Pass& pass) {
    at::Tensor input;
    if (const auto found = inputs_.extract(pass)) {
      found.mapped().arrival->Wait();
      input = found.mapped().tensor;
    }
    return pass.backward ? stage_.Backward(pass.slot, input) : stage_.Forward(pass.slot, input);
  }

  int chunks_;
  Stage& stage_;
  const Group& pipeline_;
  std::map<Pass, Input> inputs_;
  std::deque<std::shared_ptr<Work>> batches_;
};

}  // namespace

void RunInOrder(const std::vector<std::vector<Pass>>& orders, int chunks, Stage& stage) {
  Simulator simulator(chunks, stage);
  for (const std::vector<Pass>& tick : Ticks(orders, chunks)) simulator.RunTick(tick);
  simulator.WaitUntilLeft(0);
}

}  // namespace keel
