// Supervised fine-tuning: each row is a prompt and the response to learn.

#include "framework/runtime/job/trainer.h"

namespace keel {
namespace {

class Supervised : public Trainer {
 public:
  Responses responses() const override { return Responses::kOne; }
  bool is_default() const override { return true; }
};
KEEL_REGISTER(Trainer, "supervised", Supervised, "Trains on a prompt with one response");

}  // namespace
}  // namespace keel
