#include "parallel/shared_memory/transport.h"

#include <cstring>

#include <ATen/Dispatch.h>
#include <absl/strings/str_cat.h>

namespace keel {
namespace {

using namespace std::chrono_literals;

// A waiting thread spins for this long before it sleeps, since sleeping costs more than a short
// wait.
constexpr auto kSpinTime = 100us;
// The background thread's polling interval. It is long, because polling takes a core from compute.
constexpr auto kHelperPause = 2ms;

template <typename Number>
void CombineAs(Reduce op, std::span<const std::byte> arrived, std::byte* held) {
  const auto* theirs = reinterpret_cast<const Number*>(arrived.data());
  const auto* end = reinterpret_cast<const Number*>(arrived.data() + arrived.size());
  auto* mine = reinterpret_cast<Number*>(held);
  if (op == Reduce::kSum) {
    std::transform(theirs, end, mine, mine, std::plus<Number>());
  } else {
    std::transform(theirs, end, mine, mine, [](Number a, Number b) { return std::max(a, b); });
  }
}

// This avoids ATen's operators, which would start more threads from the background thread.
void Combine(Reduce op, at::ScalarType type, std::span<const std::byte> arrived, std::byte* held) {
  AT_DISPATCH_ALL_TYPES_AND2(at::kBFloat16, at::kHalf, type, "a reduction",
                             [&] { CombineAs<scalar_t>(op, arrived, held); });
}

}  // namespace

Transport::Transport(const Rendezvous& rendezvous, const std::string& group_name, int rank,
                     int size)
    : segment_(rendezvous, group_name, rank, size), size_(size), timeout_(rendezvous.timeout) {
  for (const Channel channel : {Channel::kCollectives, Channel::kMessages}) {
    for (int peer = 0; peer < size; ++peer)
      queues_.push_back({segment_.PipeOf(channel, rank, peer)});
    for (int peer = 0; peer < size; ++peer)
      queues_.push_back({segment_.PipeOf(channel, peer, rank)});
  }
  helper_ = std::jthread([this](const std::stop_token& stop) { KeepMoving(stop); });
}

void Transport::Post(Channel channel, const Transfers& transfers) {
  for (const auto& transfer : transfers) {
    // This empty reduction makes an unsupported dtype throw here, and not in the background thread.
    if (transfer->combine) Combine(*transfer->combine, transfer->tensor.scalar_type(), {}, nullptr);
  }
  const std::scoped_lock lock(mutex_);
  for (const auto& transfer : transfers) {
    const size_t side = 2 * static_cast<size_t>(channel) + static_cast<size_t>(transfer->direction);
    queues_.at(side * size_ + transfer->peer).waiting.push_back(transfer);
  }
  unfinished_ += transfers.size();
  Advance();
  if (unfinished_ > 0) posted_.notify_one();
}

void Transport::Wait(const Transfers& transfers) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_move = Clock::now();
  for (uint64_t moves = 0;;) {
    std::unique_lock lock(mutex_);
    Advance();
    if (std::ranges::all_of(transfers, &Transfer::done)) return;
    if (std::exchange(moves, moves_) != moves_) last_move = Clock::now();
    const Clock::duration silence = Clock::now() - last_move;
    if (silence > timeout_) Fail("the wait for another rank timed out");
    if (!failure_.empty()) throw CommunicationError(failure_);
    lock.unlock();
    silence < kSpinTime ? std::this_thread::yield() : segment_.Sleep(50ms);
  }
}

void Transport::Fail(std::string cause) {
  if (failure_.empty()) failure_ = std::move(cause);
}

// The queues take turns, so that sends and receives make progress together.
void Transport::Advance() {
  for (bool moved = true; moved && failure_.empty();) {
    const uint64_t before = moves_;
    for (Queue& queue : queues_) moves_ += Advance(queue) ? 1 : 0;
    moved = moves_ != before;
  }
}

bool Transport::Advance(Queue& queue) {
  if (queue.waiting.empty()) return false;
  Transfer& next = *queue.waiting.front();
  if (next.after != nullptr && !next.after->done()) return false;
  // This is read before moving data, since a rank may write its last bytes and then leave.
  const bool has_left = segment_.HasLeft(next.peer);
  if (!Move(next, queue.pipe)) {
    if (has_left) Fail("another rank has left the job");
    return false;
  }
  segment_.Wake(next.peer);
  if (next.done()) {
    queue.waiting.pop_front();
    --unfinished_;
  }
  return true;
}

// A transfer starts with its size in bytes, so that ranks that disagree about it get an error
// instead of misreading the data that follows.
bool Transport::Move(Transfer& transfer, const Pipe& pipe) {
  const bool is_out = transfer.direction == Transfer::Direction::kOut;
  std::span<std::byte> chunk = is_out ? pipe.Writable() : pipe.Unread();
  if (chunk.empty()) return false;
  const size_t size = transfer.tensor.nbytes();
  if (!transfer.has_started) {
    size_t announced = size;
    chunk = chunk.first(sizeof size);
    is_out ? std::memcpy(chunk.data(), &size, sizeof size)
           : std::memcpy(&announced, chunk.data(), sizeof size);
    if (announced != size) {
      Fail(absl::StrCat("the ranks are out of step: ", announced, " bytes came where ", size,
                        " were expected"));
      return false;
    }
    transfer.has_started = true;
  } else {
    chunk = chunk.first(std::min(chunk.size(), size - transfer.moved));
    std::byte* held = static_cast<std::byte*>(transfer.tensor.data_ptr()) + transfer.moved;
    if (transfer.combine) {
      Combine(*transfer.combine, transfer.tensor.scalar_type(), chunk, held);
    } else {
      is_out ? std::memcpy(chunk.data(), held, chunk.size())
             : std::memcpy(held, chunk.data(), chunk.size());
    }
    transfer.moved += chunk.size();
  }
  is_out ? pipe.Wrote(chunk.size()) : pipe.Read(chunk.size());
  return true;
}

void Transport::KeepMoving(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (posted_.wait(lock, stop, [&] { return unfinished_ > 0 && failure_.empty(); })) {
    lock.unlock();
    std::this_thread::sleep_for(kHelperPause);
    lock.lock();
    if (stop.stop_requested()) return;
    Advance();
  }
}

}  // namespace keel
