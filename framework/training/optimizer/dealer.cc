#include "framework/training/optimizer/dealer.h"

#include <utility>

#include <ATen/ATen.h>

namespace keel {
namespace {

void ExchangeMessages(const Group& group, std::vector<Message> sends,
                      std::vector<Message> receives) {
  const auto is_empty = [](const Message& message) { return message.tensor.numel() == 0; };
  std::erase_if(sends, is_empty);
  std::erase_if(receives, is_empty);
  if (!sends.empty() || !receives.empty())
    group.SendReceive(std::move(sends), std::move(receives)).Wait();
}

}  // namespace

Dealer::Dealer(Group group, const std::vector<Holding>& holdings)
    : group_(std::move(group)),
      ranges_(at::zeros({std::ssize(holdings), group_.size(), 2}, at::kLong)) {
  auto ranges = ranges_.accessor<int64_t, 3>();
  for (const auto& [size, elements] : holdings) {
    auto own = ranges[std::ssize(sizes_)][group_.rank()];
    own[0] = elements.begin;
    own[1] = elements.end;
    sizes_.push_back(size);
  }
  group_.AllReduce(ranges_).Wait();
}

Range Dealer::ElementsOf(size_t tensor, int rank) const {
  const auto range = ranges_.accessor<int64_t, 3>()[static_cast<int64_t>(tensor)][rank];
  return {range[0], range[1]};
}

at::Tensor Dealer::PartOfWhole(const Hand& hand, int rank) const {
  const Range elements = ElementsOf(hand.tensor, rank);
  return hand.whole.narrow(0, elements.begin, elements.size());
}

void Dealer::Gather(std::vector<Hand>& hands) const {
  std::vector<Message> sends;
  std::vector<Message> receives;
  for (Hand& hand : hands) {
    const bool owner_has_all = ElementsOf(hand.tensor, hand.owner).size() == sizes_[hand.tensor];
    if (hand.owner != group_.rank()) {
      if (!owner_has_all) sends.push_back({hand.owner, hand.part});
    } else if (owner_has_all) {
      hand.whole = hand.part;
    } else {
      hand.whole = hand.part.new_empty({sizes_[hand.tensor]});
      PartOfWhole(hand, hand.owner).copy_(hand.part);
      for (int rank = 0; rank < group_.size(); ++rank) {
        if (rank != hand.owner) receives.push_back({rank, PartOfWhole(hand, rank)});
      }
    }
  }
  ExchangeMessages(group_, std::move(sends), std::move(receives));
}

void Dealer::Scatter(const std::vector<Hand>& hands) const {
  std::vector<Message> sends;
  std::vector<Message> receives;
  for (const Hand& hand : hands) {
    if (hand.owner != group_.rank()) {
      receives.push_back({hand.owner, hand.part});
      continue;
    }
    if (!hand.whole.is_same(hand.part)) hand.part.copy_(PartOfWhole(hand, hand.owner));
    for (int rank = 0; rank < group_.size(); ++rank) {
      if (rank != hand.owner) sends.push_back({rank, PartOfWhole(hand, rank)});
    }
  }
  ExchangeMessages(group_, std::move(sends), std::move(receives));
}

}  // namespace keel
