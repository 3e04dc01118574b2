// Runs with frozen weights or an adapter: what they store, and how that is read again.

#include <cmath>
#include <sstream>

#include <absl/strings/str_replace.h>

#include "framework/output/run_folder/checkpoint_folders.h"
#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/checkpoint/export.h"
#include "framework/runtime/weights/adapter_folder.h"
#include "framework/runtime/weights/safetensors.h"
#include "tests/support/runs.h"

namespace keel {
namespace {

using testing::Each;
using testing::Field;
using testing::HasSubstr;

class StoredPartsTest : public testing::Test {
 protected:
  StoredPartsTest() { fs::copy("tests/data/peer/tied", base_); }

  TinyJob JobOn(const fs::path& model, const std::string& settings) const {
    TinyJob job(RaggedRows(7, 1), "trainer.global_batch=4 optimizer.eps=1e-4 " + settings);
    job.WithModel(model);
    return job;
  }
  double LossOf(const fs::path& model, const std::string& settings = "") const {
    return JobOn(model, settings).Run()["loss"];
  }
  absl::StatusOr<fs::path> Exported(ExportRequest request) {
    request.out = folder_ / absl::StrCat("export-", ++exports_);
    request.shard_bytes = 1e9;
    std::ostringstream notes;
    KEEL_RETURN_IF_ERROR(Export(request, notes));
    return request.out;
  }
  static NamedTensors TensorsOf(const fs::path& folder) {
    return Must(SafetensorsFile::Open(folder / (HoldsAdapter(folder)
                                                    ? std::string_view(kAdapterWeightsFile)
                                                    : kWeightsFile)))
        .tensors();
  }

  TestFolder folder_;
  fs::path base_ = folder_ / "base";
  int exports_ = 0;
};

TEST_F(StoredPartsTest, ARunResumesOnOtherLayoutsAndEveryFormOfItsModelIsTheSame) {
  for (const char* settings :
       {"lora.rank=2 lora.modules_to_save=lm_head loss.name=dpo",
        "lora.rank=2 lora.targets=layers.1.* optimizer.name=muon optimizer.groups.0.match=*_B.* "
        "optimizer.groups.0.lr_scale=4",
        "trainer.freeze=[model.embed*,model.layers.0.*] loss.name=dpo optimizer.name=muon"}) {
    SCOPED_TRACE(settings);
    const TinyJob job = JobOn(base_, absl::StrCat("trainer.steps=4 ", settings));
    const TinyRun unbroken(job);
    const TinyRun moved(job);
    Must(unbroken.Train());
    moved.TrainThrough(1, "pp=2");
    moved.TrainThrough(2, "dp=2 tp=2 zero=3");
    Must(moved.Train("pp=2 sp=2 zero=1"));
    EXPECT_TRUE(WithinTheBound(moved.log(), unbroken.log()));
    EXPECT_TRUE(Close(TensorsOf(moved.path() / "model"), TensorsOf(unbroken.path() / "model")));

    const fs::path checkpoint = CheckpointFolder(moved.path(), 4);
    EXPECT_THAT(Must(Manifest::Read(checkpoint)).parameters,
                Each(Field(&NamedShape::name, testing::Not(HasSubstr("embed_tokens")))));
    const double loss = LossOf(moved.path());
    EXPECT_GT(std::abs(loss - LossOf(base_)), 1e-3);
    for (const fs::path& form :
         {checkpoint, Must(Exported({moved.path()})), Must(Exported({checkpoint}))})
      EXPECT_NEAR(LossOf(form), loss, 1e-10) << form;
  }
}

TEST_F(StoredPartsTest, AnotherBaseIsRefusedAndAMovedOneCanBeNamed) {
  const TinyJob job = JobOn(base_, "lora.rank=2 trainer.steps=2");
  const TinyRun run(job);
  Must(run.Train());
  const double loss = LossOf(run.path());
  const fs::path adapter =
      Must(Exported({.source = CheckpointFolder(run.path(), 2), .adapter = true}));
  EXPECT_TRUE(Identical(TensorsOf(adapter), TensorsOf(run.path() / "model")));

  const fs::path moved = folder_ / "moved";
  fs::rename(base_, moved);
  EXPECT_THAT(Exported({run.path()}),
              IsRefused("the base model of", "there is no folder", "--base"));
  EXPECT_NEAR(LossOf(Must(Exported({.source = adapter, .base = moved}))), loss, 1e-10);
  EXPECT_EQ(LossOf(moved, "lora.path=" + run.path().string()), loss);

  fs::copy(moved, base_);
  NamedTensors other = TensorsOf(moved);
  other["model.norm.weight"] = 2 * other["model.norm.weight"];
  Must(WriteSafetensors(base_ / kWeightsFile, other, at::kFloat));
  EXPECT_THAT(Exported({run.path()}), IsRefused("has other weights"));
  EXPECT_THAT(run.Train("trainer.steps=3"), IsRefused("model.weights was"));
  EXPECT_EQ(run.Train("trainer.steps=3 model.path=" + moved.string()), absl::OkStatus());
}

TEST_F(StoredPartsTest, ABaseIsFoundAfterItsOwnRunHasBeenExtended) {
  const TinyJob whole = JobOn(base_, "");
  const TinyRun first(whole);
  Must(first.Train());
  const TinyJob adapting = JobOn(first.path(), "lora.rank=2");
  const TinyRun second(adapting);
  Must(second.Train());
  const double loss = LossOf(second.path());
  Must(first.Train("trainer.steps=2"));
  Must(first.Train("trainer.steps=3"));
  EXPECT_EQ(LossOf(second.path()), loss);
}

TEST_F(StoredPartsTest, AGroupThatIsAddedOnResumingKeepsTheOptimizersState) {
  const TinyJob job = JobOn(base_, "trainer.steps=3");
  const TinyRun unbroken(job);
  const TinyRun regrouped(job);
  Must(unbroken.Train());
  regrouped.TrainThrough(2, "");
  Must(regrouped.Train("optimizer.groups.0.match=*.mlp.*"));
  EXPECT_TRUE(Close(regrouped.weights(), unbroken.weights()));
}

TEST_F(StoredPartsTest, ABfloat16RunDoesNotRoundTheFrozenWeights) {
  const char* name = "model.layers.0.mlp.up_proj.weight";
  for (const char* settings : {"lora.rank=2 lora.targets=q_proj", "trainer.freeze=*.up_proj.*"}) {
    const TinyJob job = JobOn(base_, absl::StrCat("run.dtype=bfloat16 ", settings));
    const TinyRun run(job);
    Must(run.Train());
    EXPECT_TRUE(TensorsOf(Must(Exported({run.path()}))).at(name).equal(TensorsOf(base_).at(name)));
  }
}

TEST_F(StoredPartsTest, ACheckpointOfRandomFrozenWeightsAndAnAdapterWithAHeadOpenAgain) {
  const TinyJob from_sizes(RaggedRows(3, 1), "trainer.freeze=model.layers.0.* run.seed=5");
  const TinyRun random(from_sizes);
  Must(random.Train());
  EXPECT_TRUE(
      Identical(TensorsOf(Must(Exported({CheckpointFolder(random.path(), 1)}))), random.weights()));
  EXPECT_THAT(TinyRun(from_sizes).Train("trainer.freeze=[] lora.rank=2"),
              IsRefused("needs model.path"));

  const TinyJob job = JobOn(base_, "lora.rank=2 loss.name=reward");
  const double second = job.Run("trainer.steps=2 trainer.global_batch=7").steps[1].At("loss");
  const TinyRun whole(job);
  Must(whole.Train("trainer.global_batch=7"));
  for (const fs::path& form : {whole.path(), Must(Exported({whole.path()}))})
    EXPECT_NEAR(LossOf(form, "loss.name=reward trainer.global_batch=7"), second, 1e-10);
}

TEST_F(StoredPartsTest, WhatAnAdaptersConfigAsksForIsHonouredOrRefusedByName) {
  const fs::path adapter = folder_ / "adapter";
  fs::copy("tests/data/adapters/lora_sft", adapter);
  const std::string text = Must(ReadFile(adapter / kAdapterConfigFile));
  const TinyJob job = JobOn(adapter, "");
  const auto with = [&](std::string_view from, std::string_view to, const char* settings = "") {
    EXPECT_THAT(text, HasSubstr(std::string(from)));
    Must(WriteFile(adapter / kAdapterConfigFile, absl::StrReplaceAll(text, {{from, to}})));
    return job.TryRun(settings);
  };
  EXPECT_THAT(with(R"("use_dora": false)", R"("use_dora": true)"), IsRefused("use_dora = true"));
  EXPECT_THAT(with(R"("bias": "none")", R"("bias": "all")"), IsRefused("bias = "));
  EXPECT_THAT(with(R"("rank_pattern": {})", R"("rank_pattern": {"q_proj": 2})"),
              IsRefused("rank_pattern"));
  EXPECT_THAT(with(R"("init_lora_weights": true)", R"("init_lora_weights": "pissa")"),
              IsRefused("init_lora_weights"));
  EXPECT_THAT(with(R"("LORA")", R"("IA3")"), IsRefused("peft_type"));
  EXPECT_THAT(with(R"("r": 4)", R"("r": 4, "from_the_future": 1)"), IsRefused("from_the_future"));
  EXPECT_THAT(with(R"("r": 4)", R"("r": 8)"), IsRefused("has the shape"));
  EXPECT_THAT(with(R"(q_proj")", R"(other")"), IsRefused("target_modules leaves out"));
  EXPECT_THAT(with(R"("lora_dropout": 0.0)", R"("lora_dropout": 0.05)"),
              IsRefused("lora_dropout = 0.05"));
  EXPECT_EQ(job.TryRun("lora.ignore_dropout=true lora.rank=4").status(), absl::OkStatus());
  EXPECT_THAT(job.TryRun("lora.rank=8"), IsRefused("lora.rank disagrees", "has 4"));
  EXPECT_THAT(job.TryRun("lora.path=" + adapter.string()), IsRefused("is an adapter"));
  EXPECT_THAT(with("tests/data/peer/tied", adapter.string()), IsRefused("its own base"));

  // As in transformers, a model beside the adapter is its base.
  const double loss = LossOf("tests/data/adapters/lora_sft");
  fs::copy(base_, adapter);
  EXPECT_EQ(LossOf(adapter), loss);
  const TinyRun run(job);
  Must(run.Train("trainer.global_batch=7"));
  EXPECT_NEAR(LossOf(run.path(), "trainer.global_batch=7"),
              job.Run("trainer.steps=2 trainer.global_batch=7").steps[1].At("loss"), 1e-10);
  fs::rename(adapter / kAdapterWeightsFile, adapter / "adapter_model.bin");
  EXPECT_THAT(job.TryRun(), IsRefused(".bin is not read"));
}

}  // namespace
}  // namespace keel
