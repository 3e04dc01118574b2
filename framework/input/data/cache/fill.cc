#include "framework/input/data/cache/fill.h"

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "framework/core/base/machine.h"
#include "framework/core/base/progress.h"
#include "framework/core/base/text.h"
#include "framework/input/data/format.h"
#include "framework/input/data/length.h"

namespace keel {
namespace {

using Task = std::packaged_task<absl::StatusOr<EntryPart>()>;
using FuturePart = std::future<absl::StatusOr<EntryPart>>;

// A thread pool that starts tasks in submission order. Tasks still queued when it is destroyed
// never run.
class Workers {
 public:
  size_t limit() const { return limit_; }

  FuturePart Run(Task task) {
    if (threads_.size() < limit_) {
      threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
    }
    const std::scoped_lock lock(mutex_);
    arrived_.notify_one();
    return tasks_.emplace_back(std::move(task)).get_future();
  }

 private:
  void Work(const std::stop_token& stop) {
    while (true) {
      std::unique_lock lock(mutex_);
      arrived_.wait(lock, stop, [this] { return !tasks_.empty(); });
      if (stop.stop_requested()) return;
      Task task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
    }
  }

  const size_t limit_ = AvailableCores();
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<Task> tasks_;
  // This member is last, so the threads are joined before the other members are destroyed.
  std::vector<std::jthread> threads_;
};

absl::StatusOr<EntryPart> EncodeBlock(const RowBlock& block, const DataSettings& settings,
                                      const RowEncoder& encoder) {
  EntryPart part;
  KEEL_RETURN_IF_ERROR(block([&](const Row& row) -> absl::Status {
    RowFindings findings;
    KEEL_ASSIGN_OR_RETURN(std::vector<OwnedExample> examples, encoder.Encode(row, findings));
    part.report.Add(findings);
    return FitToLength(std::move(examples), settings.max_length, settings.overflow,
                       part.totals.lengths, [&](const Example& kept) { part.Add(kept); });
  }));
  return part;
}

// Returns each file's fraction of the total size in bytes.
std::vector<double> SharesOf(const std::vector<fs::path>& files) {
  std::vector<double> shares;
  double total = 0;
  for (const fs::path& file : files) {
    std::error_code error;
    const uintmax_t size = fs::file_size(file, error);
    total += shares.emplace_back(error || size == 0 ? 1 : static_cast<double>(size));
  }
  for (double& share : shares) share /= total;
  return shares;
}

}  // namespace

absl::Status EncodeFiles(const std::vector<fs::path>& files, const DataSettings& settings,
                         const RowEncoder& encoder, const PartSink& sink) {
  struct Pending {
    FuturePart part;
    double share;  // This part's fraction of the total work, for the progress display.
  };
  Workers workers;
  std::deque<Pending> pending;
  TaskProgress progress("Tokenising");
  double done = 0;
  int64_t tokens = 0;
  const auto drain_to = [&](size_t count) -> absl::Status {
    for (; pending.size() > count; pending.pop_front()) {
      KEEL_ASSIGN_OR_RETURN(EntryPart part, pending.front().part.get());
      done += pending.front().share;
      tokens += part.totals.tokens;
      progress.Show(done, Counted(tokens, "token"));
      KEEL_RETURN_IF_ERROR(sink(std::move(part)));
    }
    return absl::OkStatus();
  };

  const std::vector<double> shares = SharesOf(files);
  for (size_t i = 0; i < files.size(); ++i) {
    absl::StatusOr<std::vector<RowBlock>> blocks = settings.format->Split(files[i]);
    if (!blocks.ok()) {
      KEEL_RETURN_IF_ERROR(drain_to(0));
      return blocks.status();
    }
    for (RowBlock& block : *blocks) {
      Task task([&, block = std::move(block)] { return EncodeBlock(block, settings, encoder); });
      pending.push_back(
          {workers.Run(std::move(task)), shares[i] / static_cast<double>(blocks->size())});
      KEEL_RETURN_IF_ERROR(drain_to(2 * workers.limit()));
    }
  }
  return drain_to(0);
}

}  // namespace keel
