#include "framework/training/sampling/scheduler.h"

namespace keel {
namespace {

int64_t TakeSlot(std::vector<int64_t>& free_slots) {
  const int64_t slot = free_slots.back();
  free_slots.pop_back();
  return slot;
}

}  // namespace

ResponseScheduler::ResponseScheduler(Range responses, int64_t responses_per_prompt,
                                     const CachePlan& plan)
    : waiting_(responses),
      responses_per_prompt_(responses_per_prompt),
      free_response_slots_(Indices({0, plan.response_slots})),
      free_prompt_slots_(Indices({0, plan.prompt_slots})) {}

std::vector<ResponseScheduler::Running> ResponseScheduler::StartMore() {
  std::vector<Running> to_prefill;
  for (; !waiting_.empty() && !free_response_slots_.empty(); ++waiting_.begin) {
    const int64_t prompt = waiting_.begin / responses_per_prompt_;
    const bool is_new = !cached_prompts_.contains(prompt);
    if (is_new && free_prompt_slots_.empty()) break;
    CachedPrompt& cached = cached_prompts_[prompt];
    if (is_new) cached.slot = TakeSlot(free_prompt_slots_);
    ++cached.readers;
    running_.push_back({waiting_.begin, prompt, TakeSlot(free_response_slots_), cached.slot});
    if (is_new) to_prefill.push_back(running_.back());
  }
  return to_prefill;
}

void ResponseScheduler::End(size_t index) {
  const Running ended = running_[index];
  running_.erase(running_.begin() + static_cast<ptrdiff_t>(index));
  free_response_slots_.push_back(ended.response_slot);
  const bool is_awaited =
      !waiting_.empty() && waiting_.begin / responses_per_prompt_ == ended.prompt;
  if (--cached_prompts_[ended.prompt].readers > 0 || is_awaited) return;
  free_prompt_slots_.push_back(ended.prompt_slot);
  cached_prompts_.erase(ended.prompt);
}

}  // namespace keel
