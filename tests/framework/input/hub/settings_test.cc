#include "framework/input/hub/settings.h"

#include "tests/framework/input/hub/hub_environment.h"

namespace keel {
namespace {

using HubVariables = HubEnvironment;

HubSettings Settings() { return Must(HubSettings::FromEnvironment()); }

TEST_F(HubVariables, TheMostSpecificNamesTheCache) {
  EXPECT_EQ(Settings().cache, home_ / ".cache/huggingface/hub");
  Set("XDG_CACHE_HOME", "/caches");
  EXPECT_EQ(Settings().cache, "/caches/huggingface/hub");
  Set("HF_HOME", "~/hf");
  EXPECT_EQ(Settings().cache, home_ / "hf/hub");
  Set("HUGGINGFACE_HUB_CACHE", "/old");
  Set("HF_HUB_CACHE", "");
  EXPECT_EQ(Settings().cache, "/old");
  Set("HF_HUB_CACHE", "/new");
  EXPECT_EQ(Settings().cache, "/new");
}

TEST_F(HubVariables, TheTokenOverridesTheSavedLogin) {
  EXPECT_EQ(Settings().token, "");
  home_.Write(".cache/huggingface/token", "saved\n");
  EXPECT_EQ(Settings().token, "saved");
  Set("HF_TOKEN_PATH", home_.Write("elsewhere", "moved").string());
  EXPECT_EQ(Settings().token, "moved");
  Set("HUGGING_FACE_HUB_TOKEN", "older");
  EXPECT_EQ(Settings().token, "older");
  Set("HF_TOKEN", "given");
  EXPECT_EQ(Settings().token, "given");
}

TEST_F(HubVariables, DescribeTheConnection) {
  EXPECT_EQ(Settings().endpoint, "https://huggingface.co");
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    Set(name, name);
    EXPECT_EQ(Settings().ca_file, name);
  }
  Set("HF_HUB_OFFLINE", "0");
  EXPECT_FALSE(Settings().offline);
  Set("HF_HUB_OFFLINE", "True");
  EXPECT_TRUE(Settings().offline);
}

TEST_F(HubVariables, AreRefusedByName) {
  for (const char* name :
       {"HF_ENDPOINT", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_HUB_DOWNLOAD_TIMEOUT"}) {
    const ScopedVariable wrong(name, "two\nlines");
    EXPECT_THAT(HubSettings::FromEnvironment(), IsRefused(name));
  }
}

}  // namespace
}  // namespace keel
