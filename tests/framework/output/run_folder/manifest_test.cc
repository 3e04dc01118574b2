// A manifest's checks of itself and of its files.

#include "framework/output/run_folder/manifest.h"

#include "tests/support/host/testing.h"

namespace keel {
namespace {

// The value is that of xxhsum -H2.
TEST(ManifestTest, AChecksumIsPlainXxh128) {
  const TestFolder folder;
  folder.Write("empty", "");
  EXPECT_EQ(Must(StoredFile::Of(folder.path(), "empty")).checksum,
            "99aa06d3014798d86001c324468d497f");
}

TEST(ManifestTest, EveryAlteredOrMissingByteIsNoticed) {
  const TestFolder folder;
  const Manifest manifest = {.step = 7,
                             .identity = {{"loss.beta", "0.1"}},
                             .parameters = {{"w", {2, 3}}},
                             .files = {{"shard", 4, "ab", {{"w", {1, {0, 2}, {1, 4}}}}}}};
  Must(manifest.Write(folder.path()));
  EXPECT_EQ(Must(Manifest::Read(folder.path())).files.at(0).regions.at("w").elements,
            (Range{1, 4}));
  const std::string text = Must(ReadFile(folder / kManifestFile));
  for (size_t i = 0; i < text.size(); ++i) {
    std::string altered = text;
    altered[i] ^= 1;
    for (const std::string& damaged : {altered, text.substr(0, i)}) {
      Must(Must(OutputFile::Create(folder / kManifestFile)).Append(damaged));
      EXPECT_TRUE(IsDamage(Manifest::Read(folder.path()).status())) << damaged;
    }
  }
  folder.Write(kManifestFile, R"({"keel_checkpoint_format": 4})");
  EXPECT_THAT(Manifest::Read(folder.path()), IsRefused("keel_checkpoint_format 4"));
}

TEST(ManifestTest, NoFileMayLieOutsideTheFolder) {
  const TestFolder folder;
  for (const char* name : {"../x", "/x", "model_files/../../x", "model_files//x"}) {
    Must(Manifest{.parameters = {{"w", {1}}}, .files = {{name}}}.Write(folder.path()));
    EXPECT_THAT(Manifest::Read(folder.path()).status().message(), testing::HasSubstr("outside"))
        << name;
  }
}

}  // namespace
}  // namespace keel
