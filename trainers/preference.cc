// Preference tuning: each row is a prompt with a chosen and a rejected response.

#include <algorithm>

#include "framework/job/trainer.h"

namespace keel {
namespace {

class Preference : public Trainer {
 public:
  Responses responses() const override { return Responses::kPair; }
  bool is_default() const override { return true; }

  std::vector<Column> ResponseColumns(const DataSettings& data) const override {
    return {data.chosen, data.rejected};
  }

  std::vector<std::string> Notes(const Dataset& examples) const override {
    int64_t ties = 0;
    for (int64_t i = 0; i < examples.size(); ++i) {
      const Example pair = examples[i];
      if (std::ranges::equal(pair.responses[0], pair.responses[1])) ++ties;
    }
    if (ties == 0) return {};
    return {absl::StrCat("in ", Counted(ties, "pair"),
                         ", the two responses are the same tokens, and teach no preference")};
  }
};
KEEL_REGISTER(Trainer, "preference", Preference,
              "Trains on a prompt with a chosen and a rejected response");

}  // namespace
}  // namespace keel
