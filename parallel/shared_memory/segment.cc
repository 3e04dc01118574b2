#include "parallel/shared_memory/segment.h"

#include <semaphore.h>
#include <sys/shm.h>

#include <bit>
#include <cerrno>
#include <cstring>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "framework/compute/collectives/c10d_communicator.h"
#include "framework/compute/collectives/store.h"

namespace keel {
namespace {

// The approximate total capacity of one channel's pipes into one rank.
constexpr size_t kInboundBytes = 2 << 20;

[[noreturn]] void FailToShare(int error) {
  throw std::runtime_error(absl::StrCat("the system gives no shared memory (", std::strerror(error),
                                        "); parallel.backend=gloo needs none"));
}

}  // namespace

struct alignas(Pipe::kUnit) SharedSegment::RankHeader {
  sem_t wakeup;
  std::atomic<bool> has_left;
};

SharedSegment::SharedSegment(const Rendezvous& rendezvous, const std::string& group_name, int rank,
                             int size)
    : rank_(rank),
      size_(size),
      pipe_capacity_(std::max(kInboundBytes / std::bit_ceil<size_t>(size - 1), size_t{16} << 10)),
      memory_(nullptr, shmdt) {
  try {
    const auto store = OpenStore(rendezvous, group_name);
    if (rank == 0) {
      store->set("segment", absl::StrCat(Create()));
    } else {
      Attach(std::stoi(store->get_to_str("segment")));
    }
  } catch (const c10::Error& error) {
    C10dCommunicator::Fail("connecting the ranks", error);
  }
}

SharedSegment::~SharedSegment() {
  RankHeaderOf(rank_).has_left = true;
  for (int rank = 0; rank < size_; ++rank) Wake(rank);
}

// This uses System V shared memory, because a file in /dev/shm can outlive a killed job, and
// containers keep that folder small. The segment is marked for removal at once, since Linux still
// lets the other ranks attach it.
int SharedSegment::Create() {
  const int id = shmget(IPC_PRIVATE, Bytes(), SHM_NORESERVE | SHM_R | SHM_W);
  if (id < 0) FailToShare(errno);
  const absl::Cleanup remove = [id] { shmctl(id, IPC_RMID, nullptr); };
  Attach(id);
  for (int rank = 0; rank < size_; ++rank) sem_init(&RankHeaderOf(rank).wakeup, /*pshared=*/1, 0);
  return id;
}

void SharedSegment::Attach(int id) {
  void* address = shmat(id, nullptr, 0);
  if (reinterpret_cast<intptr_t>(address) != -1)
    return memory_.reset(static_cast<std::byte*>(address));
  if (errno == EINVAL || errno == EIDRM)
    throw CommunicationError("connecting the ranks failed: the group's first rank has left");
  FailToShare(errno);
}

size_t SharedSegment::Bytes() const {
  return size_ * (sizeof(RankHeader) + Pipe::Footprint(pipe_capacity_) * size_ * kChannels);
}

SharedSegment::RankHeader& SharedSegment::RankHeaderOf(int rank) const {
  return reinterpret_cast<RankHeader*>(memory_.get())[rank];
}

Pipe SharedSegment::PipeOf(Channel channel, int from, int to) const {
  const size_t index = (static_cast<size_t>(channel) * size_ + from) * size_ + to;
  return {memory_.get() + size_ * sizeof(RankHeader) + index * Pipe::Footprint(pipe_capacity_),
          pipe_capacity_};
}

bool SharedSegment::HasLeft(int rank) const { return RankHeaderOf(rank).has_left; }

void SharedSegment::Wake(int rank) const {
  int pending = 0;
  sem_getvalue(&RankHeaderOf(rank).wakeup, &pending);
  if (pending <= 0) sem_post(&RankHeaderOf(rank).wakeup);
}

void SharedSegment::Sleep(std::chrono::milliseconds at_most) const {
  const timespec end = absl::ToTimespec(absl::Now() + absl::FromChrono(at_most));
  sem_timedwait(&RankHeaderOf(rank_).wakeup, &end);
}

}  // namespace keel
