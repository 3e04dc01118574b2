// When the calls of a job's ranks can finish, under the strictest reading of NCCL's rules.
//
// A rank's calls run one at a time, in the order in which it made them, whatever their
// communicator. A collective finishes when all members are at it. A message passes when both ends
// are at the calls that hold it, and nothing is buffered.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace keel {

// Each rank is a thread. A breach throws std::logic_error.
class CallOrder {
 public:
  struct Call {
    std::string group;
    int rank = 0;
    std::string collective;  // Its kind and sizes; empty for messages.
    // The bytes of those that have yet to pass, by peer.
    std::map<int, std::deque<int64_t>> sends;
    std::map<int, std::deque<int64_t>> receives;
    bool done = false;
  };

  void Join(const std::string& group, int rank, int size);
  std::shared_ptr<const Call> Make(Call call);
  void Await(const Call& call, std::chrono::seconds patience);
  // For a rank that has hung up: nobody waits for a call from now on.
  void Abandon();

 private:
  struct Member {
    std::thread::id thread;
    size_t collectives = 0;
  };
  struct Members {
    std::vector<Member> ranks;
    std::vector<std::string> collectives;  // As the first to make each did.
  };

  // The call that a member is at, if it is on this group.
  Call* Current(const std::string& group, int rank);
  bool Advance(Call& call);

  std::mutex mutex_;
  std::condition_variable changed_;
  bool abandoned_ = false;
  std::map<std::string, Members> groups_;
  std::map<std::thread::id, std::deque<std::shared_ptr<Call>>> queues_;
};

}  // namespace keel
