#include "framework/training/exact/ordered_group.h"

#include <memory>
#include <utility>

#include "framework/core/base/range.h"

namespace keel {
namespace {

class RankOrderCommunicator : public Communicator {
 public:
  explicit RankOrderCommunicator(Group group) : group_(std::move(group)) {}

  Work AllReduce(const at::Tensor& tensor, Reduce op) override {
    if (op != Reduce::kSum || !tensor.is_floating_point()) return group_.AllReduce(tensor, op);
    const int64_t share = DivideRoundingUp(tensor.numel(), group_.size());
    const at::Tensor all = tensor.new_zeros({share * group_.size()});
    all.slice(0, 0, tensor.numel()).copy_(tensor.flatten());
    group_.AllGather(all, SumOfOwnShare(all)).Wait();
    tensor.copy_(all.slice(0, 0, tensor.numel()).view(tensor.sizes()));
    return {};
  }

  Work ReduceScatter(const at::Tensor& output, const at::Tensor& input) override {
    output.copy_(SumOfOwnShare(input.flatten()).view(output.sizes()));
    return {};
  }

  Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                const at::Tensor& input, const std::vector<int64_t>& input_sizes) override {
    return group_.AllToAll(output, output_sizes, input, input_sizes);
  }
  Work AllGather(const at::Tensor& output, const at::Tensor& input) override {
    return group_.AllGather(output, input);
  }
  Work SendReceive(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    return group_.SendReceive(sends, receives);
  }

 private:
  // `flat` has an equal share for each rank.
  at::Tensor SumOfOwnShare(const at::Tensor& flat) const {
    const std::vector<int64_t> sizes(group_.size(), flat.numel() / group_.size());
    const at::Tensor received = at::empty_like(flat);
    group_.AllToAll(received, sizes, flat, sizes).Wait();
    const std::vector<at::Tensor> addends = received.split_with_sizes(sizes);
    for (size_t rank = 1; rank < addends.size(); ++rank) addends.front().add_(addends[rank]);
    return addends.front();
  }

  Group group_;
};

}  // namespace

Group SummingInRankOrder(const Group& group) {
  return {group.rank(), group.size(), std::make_shared<RankOrderCommunicator>(group)};
}

}  // namespace keel
