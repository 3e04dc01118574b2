// Model folders that are damaged, or ask for what is not supported, are refused by name.

#include <sstream>

#include <absl/strings/str_replace.h>

#include "framework/runtime/checkpoint/export.h"
#include "framework/runtime/weights/safetensors.h"
#include "tests/support/jobs.h"
#include "tests/support/runs.h"

namespace keel {
namespace {

// A copy of a model that transformers saved.
class ModelFilesTest : public testing::Test {
 protected:
  void Copy(const std::string& model) {
    fs::copy("tests/data/peer/" + model, folder_.path(),
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  }

  void Edit(const std::string& file, std::string_view from, std::string_view to) {
    const std::string text = Must(ReadFile(folder_ / file));
    ASSERT_NE(text.find(from), std::string::npos) << from;
    folder_.Write(file, absl::StrReplaceAll(text, {{from, to}}));
  }

  NamedTensors Tensors() const {
    return Must(SafetensorsFile::Open(folder_ / "model.safetensors")).tensors();
  }

  void Save(const NamedTensors& tensors) {
    std::vector<NamedShape> entries;
    for (const auto& [name, tensor] : tensors) entries.push_back({name, tensor.sizes().vec()});
    SafetensorsWriter writer =
        Must(SafetensorsWriter::Create(folder_ / "new", entries, at::kFloat));
    for (const auto& [name, tensor] : tensors) Must(writer.Append(tensor));
    Must(Rename(folder_ / "new", folder_ / "model.safetensors"));
  }

  absl::StatusOr<Outcome> Run() const {
    Config config = job_.config();
    config.Erase("model");
    config.SetString("model.path", folder_.path().string());
    return TryRun(config);
  }

  TestFolder folder_;
  TinyJob job_{RaggedRows(2, 1)};
};

TEST_F(ModelFilesTest, UnsupportedSettings) {
  const std::vector<std::array<std::string, 3>> edits = {
      {"\"llama\"", "\"mamba\"", "unsupported architecture: unknown model \"mamba\""},
      {"\"silu\"", "\"gelu\"", "hidden_act = \"gelu\" must be"},
      {"\"default\"", "\"dynamic\"", "rope_parameters.rope_type = \"dynamic\" must be"},
      {"\"hidden_size\"", "\"size\"", "hidden_size is missing"},
      {"\"mlp_bias\"", "\"quantization_config\": {\"bits\": 4}, \"x\"", "quantization_config"},
      {"\"mlp_bias\"", "\"partial_rotary_factor\": 0.5, \"x\"", "partial_rotary_factor"},
      {"\"mlp_bias\"", "\"is_causal\": false, \"x\"", "is_causal = false is not supported"},
      {"\"mlp_bias\":", "mlp_bias", "not valid JSON"}};
  for (const auto& [from, to, message] : edits) {
    Copy("tied");
    Edit("config.json", from, to);
    EXPECT_THAT(Run(), IsRefused("config.json", message));
  }
}

// The peer tests compare the unedited model, whose RoPE table says 64, with transformers.
TEST_F(ModelFilesTest, ATopLevelOriginalContextWinsOverTheRopeTable) {
  Copy("untied");
  const double loss = Must(Run())["loss"];
  Edit("config.json", "\"original_max_position_embeddings\": 64",
       "\"original_max_position_embeddings\": 8");
  EXPECT_NE(Must(Run())["loss"], loss);
  Edit("config.json", "\"rope_theta\"", "\"original_max_position_embeddings\": 64, \"rope_theta\"");
  EXPECT_EQ(Must(Run())["loss"], loss);
  Edit("config.json", "\"original_max_position_embeddings\": 8,", "");
  EXPECT_EQ(Must(Run())["loss"], loss);
}

TEST_F(ModelFilesTest, WeightsThatAreNotTheConfigs) {
  const std::vector<std::array<std::string, 3>> edits = {
      {"\"num_hidden_layers\": 2", "\"num_hidden_layers\": 3", "lack model.layers.2."},
      {"\"num_hidden_layers\": 2", "\"num_hidden_layers\": 1", "hold \"model.layers.1."},
      {"\"num_key_value_heads\": 2", "\"num_key_value_heads\": 3", "k_proj.weight has the shape"},
      {"\"tie_word_embeddings\": true", "\"tie_word_embeddings\": false", "lack lm_head.weight"}};
  for (const auto& [from, to, message] : edits) {
    Copy("tied");
    Edit("config.json", from, to);
    EXPECT_THAT(Run(), IsRefused(message));
  }
}

TEST_F(ModelFilesTest, DamagedFiles) {
  Copy("tied");
  const std::string whole = Must(ReadFile(folder_ / "model.safetensors"));
  for (const std::string& bytes :
       {std::string(), whole.substr(0, 100), whole.substr(0, whole.size() - 1), whole + "x",
        std::string(whole.size(), '\0'), std::string(whole.size(), '\xff'),
        absl::StrReplaceAll(whole, {{"\"shape\"", "\"shapf\""}}),
        absl::StrReplaceAll(whole, {{"\"F32\"", "\"F16\""}})}) {
    folder_.Write("model.safetensors", bytes);
    EXPECT_THAT(Run(), IsRefused("model.safetensors is damaged"));
  }
  folder_.Write("model.safetensors", absl::StrReplaceAll(whole, {{"\"F32\"", "\"I32\""}}));
  EXPECT_THAT(Run(), IsRefused("not of a float type"));
  folder_.Write("model.safetensors", whole.substr(0, whole.size() - 4) + "\xff\xff\xff\xff");
  EXPECT_THAT(Run(), IsRefused("model.norm.weight has values that are not finite"));
  fs::remove(folder_ / "model.safetensors");
  EXPECT_THAT(Run(), IsRefused("has neither model.safetensors"));
}

TEST_F(ModelFilesTest, TensorsAtOddAddresses) {
  Copy("tied");
  const double loss = Must(Run())["loss"];
  std::string bytes = Must(ReadFile(folder_ / "model.safetensors"));
  ++bytes[0];  // The header's length, which was a multiple of 8.
  folder_.Write("model.safetensors", bytes.insert(8, " "));
  EXPECT_EQ(Must(Run())["loss"], loss);
}

TEST_F(ModelFilesTest, AMissingShard) {
  Copy("untied");
  fs::remove(folder_ / "model-00002-of-00003.safetensors");
  EXPECT_THAT(Run(), IsRefused("model-00002-of-00003.safetensors", "No such file"));
}

TEST_F(ModelFilesTest, ATiedTableUnderEitherName) {
  Copy("tied");
  const double loss = Must(Run())["loss"];
  NamedTensors tensors = Tensors();
  const at::Tensor table = tensors["model.embed_tokens.weight"];
  tensors["lm_head.weight"] = table;
  Save(tensors);
  EXPECT_EQ(Must(Run())["loss"], loss);
  tensors.erase("model.embed_tokens.weight");
  Save(tensors);
  EXPECT_EQ(Must(Run())["loss"], loss);
}

TEST_F(ModelFilesTest, AHeadOfItsOwnOverrulesTheTiedFlag) {
  constexpr const char* kUntied = "\"tie_word_embeddings\": false";
  const TinyRun first(job_);
  Must(first.Train());
  fs::copy(first.path() / "model", folder_.path());
  const Outcome untied = Must(Run());
  Edit("config.json", kUntied, "\"tie_word_embeddings\": true");
  const Outcome flagged = Must(Run());
  EXPECT_EQ(flagged["loss"], untied["loss"]);
  EXPECT_TRUE(Identical(flagged.weights, untied.weights));

  const std::string path = "model.path=" + folder_.path().string();
  EXPECT_THAT(Must(Job::Load(job_.config(path), Purpose::kPlan)).notes,
              testing::Contains(testing::HasSubstr("left untied")));
  const TinyRun second(job_);
  Must(second.Train(path));
  const TestFolder exports;
  std::ostringstream notes;
  Must(Export({.source = second.path(), .out = exports / "step", .step = 1, .shard_bytes = 1e9},
              notes));
  for (const fs::path& saved : {second.path() / "model", exports / "step"})
    EXPECT_THAT(Must(ReadFile(saved / "config.json")), testing::HasSubstr(kUntied)) << saved;
}

}  // namespace
}  // namespace keel
