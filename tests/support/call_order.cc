#include "tests/support/call_order.h"

#include <algorithm>
#include <stdexcept>

#include "framework/compute/collectives/group.h"

namespace keel {

void CallOrder::Join(const std::string& group, int rank, int size) {
  const std::scoped_lock lock(mutex_);
  groups_[group].ranks.resize(size);
  groups_[group].ranks[rank].thread = std::this_thread::get_id();
}

std::shared_ptr<const CallOrder::Call> CallOrder::Make(Call call) {
  const std::scoped_lock lock(mutex_);
  Members& members = groups_.at(call.group);
  if (!call.collective.empty()) {
    const size_t index = members.ranks[call.rank].collectives++;
    if (index == members.collectives.size()) members.collectives.push_back(call.collective);
    if (members.collectives[index] != call.collective)
      throw std::logic_error("out of order: " + call.collective + " meets " +
                             members.collectives[index]);
  }
  auto made =
      queues_[std::this_thread::get_id()].emplace_back(std::make_shared<Call>(std::move(call)));
  for (bool moved = true; moved;) {
    moved = false;
    for (auto& [thread, queue] : queues_) {
      if (!queue.empty() && !queue.front()->done) moved |= Advance(*queue.front());
    }
    for (auto& [thread, queue] : queues_) {
      if (!queue.empty() && queue.front()->done) queue.pop_front();
    }
  }
  changed_.notify_all();
  return made;
}

void CallOrder::Await(const Call& call, std::chrono::seconds patience) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, patience, [&] { return call.done || abandoned_; }))
    throw std::logic_error("deadlock on " + call.group + " at " +
                           (call.collective.empty() ? "a message" : call.collective));
  if (!call.done) throw CommunicationError("another rank has hung up");
}

void CallOrder::Abandon() {
  const std::scoped_lock lock(mutex_);
  abandoned_ = true;
  changed_.notify_all();
}

CallOrder::Call* CallOrder::Current(const std::string& group, int rank) {
  const auto queue = queues_.find(groups_.at(group).ranks[rank].thread);
  if (queue == queues_.end() || queue->second.empty()) return nullptr;
  Call& call = *queue->second.front();
  return call.group == group && !call.done ? &call : nullptr;
}

bool CallOrder::Advance(Call& call) {
  if (!call.collective.empty()) {
    std::vector<Call*> all(groups_.at(call.group).ranks.size());
    for (int rank = 0; Call*& each : all) each = Current(call.group, rank++);
    if (std::ranges::any_of(
            all, [](const Call* each) { return each == nullptr || each->collective.empty(); }))
      return false;
    for (Call* each : all) each->done = true;
    return true;
  }
  bool moved = false;
  for (auto& [peer, leaving] : call.sends) {
    Call* other = Current(call.group, peer);
    if (other == nullptr) continue;
    for (auto& arriving = other->receives[call.rank]; !leaving.empty() && !arriving.empty();
         moved = true) {
      if (leaving.front() != arriving.front())
        throw std::logic_error("a send meets a receive of another size");
      leaving.pop_front();
      arriving.pop_front();
    }
  }
  const auto is_empty = [](const auto& entry) { return entry.second.empty(); };
  call.done =
      std::ranges::all_of(call.sends, is_empty) && std::ranges::all_of(call.receives, is_empty);
  return moved || call.done;
}

}  // namespace keel
