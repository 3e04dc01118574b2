// Part of a build only if that lacks libcurl.
#include "framework/input/hub/data_sets.h"
#include "framework/input/hub/hub.h"
#include "tests/framework/input/hub/hub_environment.h"

namespace keel {
namespace {

using WithoutCurlTest = HubEnvironment;

TEST_F(WithoutCurlTest, ADownloadNamesWhatTheBuildLacks) {
  EXPECT_THAT(FetchHubModel("acme/tiny", HubFiles::kConfig), IsRefused("acme/tiny", "libcurl"));
  EXPECT_THAT(FetchHubData("hf://datasets/acme/sums/*"), IsRefused("acme/sums", "libcurl"));
}

TEST_F(WithoutCurlTest, ACachedModelServesAsFarAsItGoes) {
  const std::string commit(40, 'a');
  const fs::path model = home_ / ".cache/huggingface/hub/models--acme--tiny";
  const fs::path snapshot = model / "snapshots" / commit;
  Must(CreateFolders(model / "refs"));
  Must(CreateFolders(snapshot));
  Must(WriteFile(model / "refs/main", commit));
  Must(WriteFile(snapshot / "config.json", "{}"));
  EXPECT_EQ(Must(FetchHubModel("acme/tiny", HubFiles::kTokenizer)), snapshot);
  EXPECT_THAT(FetchHubModel("acme/tiny", HubFiles::kWeights), IsRefused("libcurl"));
}

}  // namespace
}  // namespace keel
