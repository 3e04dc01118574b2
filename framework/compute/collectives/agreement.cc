#include "framework/compute/collectives/agreement.h"

#include <cstring>

#include <ATen/ATen.h>

namespace keel {

std::vector<std::string> GatherText(const Group& group, std::string_view text) {
  const at::Tensor sizes = at::zeros({group.size()}, at::kLong);
  sizes[group.rank()].fill_(std::ssize(text));
  group.AllReduce(sizes).Wait();
  const auto longest = sizes.max().item<int64_t>();
  const at::Tensor own = at::zeros({longest}, at::kChar);
  if (!text.empty()) std::memcpy(own.data_ptr(), text.data(), text.size());
  const at::Tensor all = at::empty({group.size() * longest}, at::kChar);
  group.AllGather(all, own).Wait();

  std::vector<std::string> texts(group.size());
  for (int rank = 0; longest > 0 && rank < group.size(); ++rank) {
    texts[rank].assign(static_cast<const char*>(all.const_data_ptr()) + rank * longest,
                       sizes[rank].item<int64_t>());
  }
  return texts;
}

absl::Status Agree(const Group& group, const absl::Status& status) {
  const std::string own =
      status.ok() ? "" : static_cast<char>(status.code()) + std::string(status.message());
  for (const std::string& text : GatherText(group, own)) {
    if (!text.empty()) return {static_cast<absl::StatusCode>(text[0]), text.substr(1)};
  }
  return absl::OkStatus();
}

}  // namespace keel
