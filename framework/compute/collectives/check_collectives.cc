#include "framework/compute/collectives/check_collectives.h"

#include <ATen/ATen.h>

namespace keel {

absl::Status CheckCollectives(Communicator& communicator, int rank, int size, c10::Device device) {
  absl::Status status;
  for (const c10::ScalarType type : {at::kFloat, at::kDouble, at::kBFloat16, at::kLong}) {
    // Row r is rank r's input. The values are small, so that their sums are exact in every type.
    const at::Tensor all =
        (at::arange(int64_t{3} * size * size) % 7).view({size, 3 * size}).to(type);
    const auto on_device = [&](const at::Tensor& x) {
      return x.clone(at::MemoryFormat::Contiguous).to(device);
    };
    const auto expect = [&](std::string_view call, Work work, const at::Tensor& result,
                            const at::Tensor& expected) {
      work.Wait();
      if (!result.cpu().equal(expected.to(type)))
        status.Update(RunError(call, " of ", c10::toString(type), " is wrong on rank ", rank));
    };

    at::Tensor x = on_device(all[rank]);
    expect("all-reduce", communicator.AllReduce(x, Reduce::kSum), x, all.sum(0));
    x = on_device(all[rank]);
    expect("all-reduce to the maximum", communicator.AllReduce(x, Reduce::kMax), x, all.amax(0));
    x = on_device(all * (at::arange(size) == rank).unsqueeze(1));
    expect("all-gather in place", communicator.AllGather(x, x[rank]), x, all);
    x = on_device(all[rank]).view({size, 3});
    expect("reduce-scatter in place", communicator.ReduceScatter(x[rank], x), x[rank],
           all.sum(0).view({size, 3})[rank]);

    // Every rank sends r mod 3 elements to rank r, so rank 0 tests receiving nothing.
    std::vector<int64_t> sent(size);
    int64_t offset = 0;
    for (int peer = 0; peer < size; ++peer) {
      sent[peer] = peer % 3;
      if (peer < rank) offset += sent[peer];
    }
    x = on_device(at::zeros({size * sent[rank]}, type));
    expect("all-to-all",
           communicator.AllToAll(x, std::vector(size, sent[rank]),
                                 on_device(all[rank].slice(0, 0, c10::sum_integers(sent))), sent),
           x, all.narrow(1, offset, sent[rank]).flatten());

    if (size == 1) continue;
    const int previous = (rank + size - 1) % size;
    x = on_device(at::zeros_like(all[rank]));
    expect("a message",
           communicator.SendReceive({{(rank + 1) % size, on_device(all[rank])}}, {{previous, x}}),
           x, all[previous]);
  }
  return status;
}

}  // namespace keel
