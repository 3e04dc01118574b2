#include "parallel/pipeline/timetable.h"

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "framework/core/base/status.h"

namespace keel {
namespace {

// The pass that takes this one's result, `direction` 1, or that gives its input, `direction` -1.
std::optional<Pass> Neighbour(Pass pass, int direction, int chunks) {
  pass.slot.chunk += pass.backward ? -direction : direction;
  return pass.slot.chunk >= 0 && pass.slot.chunk < chunks ? std::optional(pass) : std::nullopt;
}

// For each tick, the passes that run in it, at most one on each stage.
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
    KEEL_CHECK(!tick.empty());  // The orders wait for each other.
    done.insert(tick.begin(), tick.end());
    ticks.push_back(std::move(tick));
  }
}

class Simulator {
 public:
  Simulator(int chunks, Stage& stage)
      : chunks_(chunks), stage_(stage), pipeline_(stage.pipeline()) {}

  void Play(const std::vector<Pass>& tick) {
    const auto batch = std::make_shared<Work>();
    std::vector<Message> sends;
    std::vector<Message> receives;
    for (const Pass& pass : tick) {
      const std::optional<Pass> taker = Neighbour(pass, 1, chunks_);
      at::Tensor result = IsMine(pass) ? Run(pass) : at::Tensor();
      if (!taker) continue;
      if (IsMine(pass) && !IsMine(*taker)) sends.push_back({StageOf(*taker), result.contiguous()});
      if (!IsMine(*taker)) continue;
      if (!IsMine(pass)) {
        const int64_t micro_batch = pass.slot.micro_batch;
        result =
            pass.backward ? stage_.EmptyGradient(micro_batch) : stage_.EmptyActivation(micro_batch);
        receives.push_back({StageOf(pass), result});
      }
      inputs_[*taker] = {result, batch};
    }
    if (sends.empty() && receives.empty()) return;
    *batch = pipeline_.SendReceive(sends, receives);
    batches_.push_back(batch);
    WaitUntilLeft(2 * pipeline_.size());  // Frees what was sent long ago.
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
  Simulator player(chunks, stage);
  for (const std::vector<Pass>& tick : Ticks(orders, chunks)) player.Play(tick);
  player.WaitUntilLeft(0);
}

}  // namespace keel
