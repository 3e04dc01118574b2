#include "framework/runtime/verify/tiny_job.h"

#include <cmath>

#include <nlohmann/json.hpp>

#include "framework/core/base/random.h"
#include "framework/input/data/row_writer.h"
#include "framework/runtime/job/job.h"
#include "framework/runtime/verify/shrink.h"

namespace keel {
namespace {

constexpr int kRows = 11;

constexpr std::string_view kJob = R"(
[run]
device = "cpu"
dtype = "float64"
peak_flops = 1

[model]
vocab_size = 37
hidden_size = 12
intermediate_size = 23
num_hidden_layers = 3
num_attention_heads = 6
num_key_value_heads = 3
head_dim = 4
initializer_range = 0.3

[data]
train = "rows.jsonl"
eval = "rows.jsonl"

[trainer]
global_batch = 5
micro_batch_tokens = 24
head_chunk_tokens = 9

[optimizer]
lr = 0.01
weight_decay = 0.1

[parallel]
bucket_mib = 0.01
timeout_seconds = 120
)";

class RowMaker {
 public:
  explicit RowMaker(const Job& job) : job_(job), shape_(job.settings.loop.trainer->responses()) {}

  // Returns a row with a prompt of 0 to 11 tokens and responses of 1 to 14. A group has 1 to 4
  // responses, and numeric columns hold values around 1.
  std::string Next() {
    OwnedExample example = {.prompt = Ids(rows_ == 1 ? 0 : Between(1, 11))};
    const int64_t responses =
        shape_ == Responses::kGroup ? 4 - rows_ % 4 : (shape_ == Responses::kPair ? 2 : 1);
    for (int64_t i = 0; i < responses; ++i) {
      example.responses.push_back(Ids(Between(example.prompt.empty() ? 2 : 1, 14)));
    }
    // Leave out the trainer's optional columns, so that the trainer computes those values itself.
    const std::vector<NumberColumn>& of_loss = job_.settings.engine.loss.needs().columns;
    std::vector<NumberColumn> columns = job_.NumberColumns();
    std::erase_if(columns, [&](const NumberColumn& column) {
      return column.fallback && std::ranges::count(of_loss, column.key, &NumberColumn::key) == 0;
    });
    for (const NumberColumn& column : columns) {
      auto& lists = example.numbers.emplace_back(OwnedExample::Column{column.per}).lists;
      for (int64_t i = 0; i < (column.per == Per::kToken ? responses : 1); ++i) {
        const int64_t count = column.per == Per::kToken ? example.targets(i) : responses;
        lists.push_back(Numbers(column, column.per == Per::kExample ? 1 : count));
      }
    }
    ++rows_;
    return ToJsonLine(example, job_.settings.data, shape_, columns);
  }

 private:
  int64_t Between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_.Bits(draws_++) % (most - least + 1));
  }

  std::vector<TokenId> Ids(int64_t count) {
    std::vector<TokenId> ids(count);
    for (TokenId& id : ids)
      id = static_cast<TokenId>(Between(0, job_.shapes.front().vocabulary - 1));
    return ids;
  }

  std::vector<double> Numbers(const NumberColumn& column, int64_t count) {
    const double low = std::max(column.lowest, std::min(0.5, column.highest - 1));
    const double high = std::min(column.highest, low + 1);
    std::vector<double> numbers(count);
    for (double& number : numbers) number = std::lerp(low, high, random_.Uniform(draws_++));
    return numbers;
  }

  const Job& job_;
  Responses shape_;
  RandomStream random_{0, "rows"};
  uint64_t draws_ = 0;
  int64_t rows_ = 0;
};

absl::Status WriteReference(Config config, const fs::path& folder) {
  for (const char* change :
       {"model.hidden_size=6", "model.num_hidden_layers=4", "model.tie_word_embeddings=true"}) {
    KEEL_RETURN_IF_ERROR(config.Override(change));
  }
  return WriteOtherModel(config, folder);
}

}  // namespace

absl::StatusOr<Config> TinyJobFor(const LossUnderTest& loss, const fs::path& folder) {
  KEEL_ASSIGN_OR_RETURN(Config config, Config::Parse(kJob, folder / "job.toml"));
  config.SetString("run.cache_dir", folder.string());
  if (!loss.plugin.empty()) config.SetString("plugins", fs::absolute(loss.plugin).string());
  KEEL_RETURN_IF_ERROR(config.Override("loss.name=" + loss.name));
  for (const std::string& change : loss.overrides) KEEL_RETURN_IF_ERROR(config.Override(change));
  KEEL_ASSIGN_OR_RETURN(const Job job, Job::Load(config, Purpose::kPlan));

  RowMaker maker(job);
  std::string rows;
  for (int i = 0; i < kRows; ++i) rows += maker.Next();
  KEEL_RETURN_IF_ERROR(WriteFile(folder / "rows.jsonl", rows));

  if (job.reference && !config.IsOverridden("reference.path")) {
    KEEL_RETURN_IF_ERROR(WriteReference(config, folder / "reference"));
    config.SetString("reference.path", (folder / "reference").string());
  }
  // With two mini-batches, the ratio to the old policy moves away from 1.
  Config read = config;
  KEEL_RETURN_IF_ERROR(Settings::Read(read).status());
  if (read.ResolvedJson("trainer").contains("mini_batches") &&
      !config.IsOverridden("trainer.mini_batches")) {
    KEEL_RETURN_IF_ERROR(config.Override("trainer.mini_batches=2"));
  }
  return config;
}

}  // namespace keel
