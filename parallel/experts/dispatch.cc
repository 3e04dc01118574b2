#include "parallel/experts/dispatch.h"

#include <ATen/ATen.h>

#include "framework/compute/device/upload.h"
#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/combine.h"
#include "framework/training/architecture/routing.h"

namespace keel {
namespace {

at::Tensor InversePermutation(const at::Tensor& order) {
  return at::empty_like(order).index_copy_(0, order, at::arange(order.size(0), order.options()));
}

// Returns x[order], differentiably.
at::Tensor Reordered(const at::Tensor& x, const at::Tensor& order, const at::Tensor& inverse) {
  return WithBackward(x.detach().index_select(0, order), {x}, [inverse](const at::Tensor& grad) {
    return std::vector{grad.index_select(0, inverse)};
  });
}

at::Tensor AllToAllOfRows(const Group& ep, const at::Tensor& rows, std::vector<int64_t> sent,
                          std::vector<int64_t> received) {
  at::Tensor arrived = rows.new_empty({c10::sum_integers(received), rows.size(1)});
  for (std::vector<int64_t>* sizes : {&sent, &received}) {
    for (int64_t& size : *sizes) size *= rows.size(1);
  }
  ep.AllToAll(arrived.flatten(), received, rows.contiguous().flatten(), sent).Wait();
  return arrived;
}

// The backward pass of an all-to-all is the all-to-all in the other direction.
at::Tensor Exchanged(const Group& ep, const at::Tensor& rows, const std::vector<int64_t>& sent,
                     const std::vector<int64_t>& received) {
  return WithBackward(AllToAllOfRows(ep, rows.detach(), sent, received), {rows},
                      [=](const at::Tensor& grad) {
                        return std::vector{AllToAllOfRows(ep, grad, received, sent)};
                      });
}

}  // namespace

Dispatch::Dispatch(const at::Tensor& choices, int64_t experts, Group ep) : ep_(std::move(ep)) {
  const c10::Device device = choices.device();
  const at::Tensor on_host = choices.cpu().flatten();
  const at::Tensor order = on_host.argsort(/*stable=*/true, 0, /*descending=*/false);
  token_of_row_ = Upload(order.floor_divide(choices.size(1)), device);
  row_of_choice_ = Upload(InversePermutation(order), device).view(choices.sizes());

  const at::Tensor own_counts = on_host.bincount({}, experts);
  if (ep_.size() > 1) {
    const at::Tensor counts = choices.new_empty({ep_.size(), experts});
    ep_.AllGather(counts, Upload(own_counts, device)).Wait();
    PlanExchange(counts.cpu(), device);
    return;
  }
  Range rows;
  for (const int64_t count : std::span(own_counts.const_data_ptr<int64_t>(), experts))
    rows_of_experts_.push_back(rows = {rows.end, rows.end + count});
}

void Dispatch::PlanExchange(const at::Tensor& counts, c10::Device device) {
  const auto count = counts.accessor<int64_t, 2>();
  const auto rows_between = [&](int from, int to) {
    const Range held = ExpertsOfRank(counts.size(1), to, ep_);
    return std::reduce(count[from].data() + held.begin, count[from].data() + held.end);
  };
  std::vector<int64_t> next_of_rank;  // The first of each rank's rows that has no place yet.
  for (int rank = 0; rank < ep_.size(); ++rank) {
    next_of_rank.push_back(c10::sum_integers(received_));
    sent_.push_back(rows_between(ep_.rank(), rank));
    received_.push_back(rows_between(rank, ep_.rank()));
  }
  std::vector<int64_t> order;
  for (const int64_t expert : Indices(ExpertsOfRank(counts.size(1), ep_.rank(), ep_))) {
    const int64_t begin = std::ssize(order);
    for (int rank = 0; rank < ep_.size(); ++rank) {
      for (int64_t i = 0; i < count[rank][expert]; ++i) order.push_back(next_of_rank[rank]++);
    }
    rows_of_experts_.push_back({begin, std::ssize(order)});
  }
  const at::Tensor by_expert = at::tensor(order, at::kLong);
  by_expert_ = Upload(by_expert, device);
  by_rank_ = Upload(InversePermutation(by_expert), device);
}

at::Tensor Dispatch::Send(const at::Tensor& x) const {
  at::Tensor sorted = WithBackward(
      x.detach().index_select(0, token_of_row_), {x},
      [places = row_of_choice_](const at::Tensor& grad) {
        const at::Tensor ones = at::ones_like(places, WideType(grad.scalar_type()));
        return std::vector{KernelFor<CombineKernel>(grad).Forward(grad.contiguous(), places, ones)};
      });
  if (ep_.size() == 1) return sorted;
  return Reordered(Exchanged(ep_, sorted, sent_, received_), by_expert_, by_rank_);
}

at::Tensor Dispatch::Combine(const at::Tensor& outputs, const at::Tensor& weights) const {
  const at::Tensor sorted =
      ep_.size() == 1 ? outputs
                      : Exchanged(ep_, Reordered(outputs, by_rank_, by_expert_), received_, sent_);
  const CombineKernel& kernel = KernelFor<CombineKernel>(sorted);
  const at::Tensor rows = sorted.detach().contiguous();
  const at::Tensor factors = weights.detach().contiguous();
  return WithBackward(kernel.Forward(rows, row_of_choice_, factors), {sorted, weights},
                      [&kernel, rows, places = row_of_choice_, factors](const at::Tensor& grad) {
                        return kernel.Backward(grad.contiguous(), rows, places, factors);
                      });
}

}  // namespace keel
