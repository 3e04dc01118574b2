#include "framework/runtime/job/trainer_settings.h"

#include "framework/core/registry/named_module.h"

namespace keel {
namespace {

std::string DefaultTrainer(const Needs& needs, bool has_reward) {
  const bool samples = has_reward && needs.responses == Responses::kGroup;
  for (const auto& [name, entry] : Registry<Trainer>::entries()) {
    Config defaults;
    Options options = defaults.Section("");
    const std::unique_ptr<Trainer> trainer = entry.make(options);
    if (trainer->is_default() && trainer->responses() == needs.responses &&
        trainer->takes_prompts() == samples)
      return name;
  }
  return "";
}

// A trainer that samples makes groups, which a token loss on single responses can take too.
bool Suits(const Trainer& trainer, const LossSum& loss) {
  const Needs& needs = loss.needs();
  return trainer.responses() == needs.responses ||
         (trainer.takes_prompts() && needs.responses == Responses::kOne &&
          loss.scope() == Loss::Scope::kToken);
}

}  // namespace

absl::StatusOr<TrainerSettings> TrainerSettings::Read(Config& config, bool has_reward,
                                                      EngineSettings& engine) {
  // steps and epochs are alternatives. If the command line gives only one, it wins over the file.
  if (config.IsOverridden("trainer.steps") != config.IsOverridden("trainer.epochs")) {
    config.Erase(config.IsOverridden("trainer.steps") ? "trainer.epochs" : "trainer.steps");
  }
  Options trainer = config.Section("trainer");
  TrainerSettings loop;
  const LossSum& loss = engine.loss;
  const std::string fitting = DefaultTrainer(loss.needs(), has_reward);
  KEEL_ASSIGN_OR_RETURN(loop.trainer, MakeNamed<Trainer>(trainer, "name", fitting));
  if (!Suits(*loop.trainer, loss)) {
    trainer.Refuse("name", absl::StrCat("does not make the examples that the loss ",
                                        Quoted(loss.name()), " needs; ", Quoted(fitting), " does"));
  }
  const bool only_steps = trainer.Has("steps") && !trainer.Has("epochs");
  loop.steps = trainer.Int(
      "steps", 0, {.min = only_steps ? 1 : 0},
      "The number of optimizer steps to train for. Set this or trainer.epochs, not both");
  loop.epochs = trainer.NonNegative("epochs", loop.steps > 0 ? 0 : 1,
                                    "The number of passes over the training data, which may be a "
                                    "fraction. Set this or trainer.steps, not both");
  if (loop.steps == 0 && loop.epochs == 0) trainer.Refuse("epochs", "must be above 0");
  if (loop.epochs > Options::kNoLimit)
    trainer.Refuse("epochs", absl::StrCat("must be at most ", Options::kNoLimit));
  if (loop.steps > 0 && loop.epochs > 0) trainer.Refuse("epochs", "cannot be given with steps");
  loop.global_batch =
      trainer.Int("global_batch", 8, {.min = 1},
                  "The number of examples in one optimizer step, over all ranks and micro-batches");
  engine.global_batch = loop.global_batch;
  loop.open_sizes = {!trainer.Has("micro_batch_tokens"), !trainer.Has("head_chunk_tokens"),
                     !trainer.Has("head_keep_mib")};
  ReadBatchSizes(trainer, engine);
  loop.eval_every = trainer.Int("eval_every", 0, {.min = 0},
                                "Evaluate every this many steps. Even at 0, an evaluation follows "
                                "the last step");
  loop.eval_each_epoch =
      trainer.Bool("eval_each_epoch", true, "Whether an evaluation also follows each epoch");
  loop.eval_at_start = trainer.Bool(
      "eval_at_start", false, "Whether to evaluate before the first step, and log that as step 0");
  loop.eval_examples =
      trainer.Int("eval_examples", 0, {.min = 0},
                  "Evaluate on this many examples from the start of data.eval; 0 uses all of them");
  loop.eval_loss = trainer.Bool("eval_loss", true,
                                "Whether evaluation computes the loss. If not, it only samples and "
                                "scores responses, and the rows of data.eval may be prompts alone");
  if (!loop.eval_loss && !has_reward)
    trainer.Refuse("eval_loss", "leaves nothing to evaluate without a reward");
  loop.best = BestSettings::Read(trainer, has_reward);
  loop.freeze = trainer.Strings(
      "freeze", {},
      "Patterns for the names of parameters that are not trained, such as model.layers.[0-3].*");
  return loop;
}

void ReadBatchSizes(Options trainer, EngineSettings& engine) {
  const auto read = [&](std::string_view key, int64_t on_cpu, int64_t least,
                        std::string_view help) {
    return trainer.Int(
        key, on_cpu, {.min = least},
        absl::StrCat(help, ". On a GPU, the default is chosen to suit the GPU's memory"));
  };
  engine.micro_batch_tokens = read("micro_batch_tokens", 2048, 1,
                                   "The most tokens that a rank processes in one micro-batch. A "
                                   "longer example forms a micro-batch by itself");
  engine.head = {
      .chunk_tokens = read("head_chunk_tokens", 512, 1,
                           "The number of tokens whose logits are computed at once"),
      .kept_bytes = read("head_keep_mib", 512, 0,
                         "The MiB of logits that a sequence-scope loss, such as DPO, keeps for the "
                         "backward pass. The remaining logits are recomputed")
                    << 20};
}

}  // namespace keel
