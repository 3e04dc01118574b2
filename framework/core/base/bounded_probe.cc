#include "framework/core/base/bounded_probe.h"

#include <future>
#include <memory>
#include <mutex>
#include <thread>

namespace keel {

std::function<bool()> TrueIfUnanswered(std::function<bool()> probe,
                                       std::chrono::milliseconds patience) {
  struct Latest {
    std::mutex mutex;
    std::shared_future<bool> answer;
  };
  return [probe = std::move(probe), patience, latest = std::make_shared<Latest>()] {
    std::unique_lock lock(latest->mutex);
    if (!latest->answer.valid() ||
        latest->answer.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      // Unlike a future from std::async, this one does not join its thread when it is destroyed.
      std::packaged_task<bool()> task(probe);
      latest->answer = task.get_future();
      std::thread(std::move(task)).detach();
    }
    const std::shared_future<bool> answer = latest->answer;
    lock.unlock();
    return answer.wait_for(patience) != std::future_status::ready || answer.get();
  };
}

}  // namespace keel
