#include <sys/resource.h>

#include <csignal>
#include <future>
#include <thread>

#include "framework/input/data/format.h"
#include "framework/input/data/inspect.h"
#include "tests/framework/input/data/fixture.h"

namespace keel {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kIdsRow = R"({"prompt_ids": [1], "response_ids": [2, 3]})";

// Counts the files that are tokenised.
struct WatchedFormat : DataFormat {
  absl::StatusOr<std::vector<RowBlock>> Split(const fs::path& file) const override {
    ++splits;
    on_split();
    return real->Split(file);
  }
  std::vector<fs::path> FilesRead(const fs::path& file) const override {
    return companion.empty() ? std::vector{file} : std::vector{file, companion};
  }

  std::shared_ptr<const DataFormat> real;
  fs::path companion;
  std::function<void()> on_split = [] {};
  mutable std::atomic<int> splits = 0;
};

class CacheTest : public DataTest {
 protected:
  CacheTest() {
    format_->real = std::exchange(settings_.format, format_);
    settings_.cache_folder = folder_ / "cache";
  }

  // All files but locks.
  std::vector<fs::path> Entries() const {
    std::vector<fs::path> entries;
    for (const fs::path& path : fs::directory_iterator(folder_ / "cache/tokens")) {
      if (path.extension() != ".lock") entries.push_back(path);
    }
    return entries;
  }

  std::shared_ptr<WatchedFormat> format_ = std::make_shared<WatchedFormat>();
};

TEST_F(CacheTest, KeepsTheLongestSequenceOfAllFilesAndSources) {
  ExpectPairs();
  constexpr std::string_view kShort =
      R"({"prompt_ids": [1], "chosen_ids": [2], "rejected_ids": [3]})";
  folder_.Write(
      "a1.jsonl",
      absl::StrCat(R"({"prompt_ids": [1, 2], "chosen_ids": [3], "rejected_ids": [4, 5, 6]})", "\n",
                   kShort));
  folder_.Write("a2.jsonl", kShort);
  for (int start = 0; start < 2; ++start) {
    const LoadedData data =
        Must(LoadData({folder_ / "a*.jsonl", folder_ / "a2.jsonl"}, settings_, rules_));
    EXPECT_EQ(data.examples.longest_sequence(), 5);
    EXPECT_EQ(format_->splits, 3);
  }
}

TEST_F(CacheTest, ASecondStartReadsNoRowAndLoadsNoTokenizer) {
  settings_.max_length = 4;
  rules_.numbers = {{.key = "w"}};
  constexpr std::string_view kRows = R"({"prompt": "a", "response": "cde", "w": 0.5}
                                        {"prompt": "aaa", "response": "c", "w": 1})";
  const std::string digest = Must(Load(kRows)).digest;
  const LoadedData data = Must(Load(kRows));
  EXPECT_EQ(format_->splits, 1);
  EXPECT_EQ(tokenizer_loads_, 1);
  EXPECT_EQ(data.digest, digest);
  EXPECT_THAT(data.notes, IsEmpty());
  EXPECT_EQ(PartsOf(data.examples[0]), (Parts{{kStart, 'a'}, {'c', 'd'}}));
  EXPECT_THAT(data.examples[0].numbers[0].values, ElementsAre(0.5));
  EXPECT_EQ(Summary(data), "1 example, 4 tokens; 1 row truncated and 1 dropped at data.max_length");
}

TEST_F(CacheTest, EachSourceHasAnEntryWhereverItsFilesLie) {
  const fs::path first = folder_.Write("a.jsonl", absl::StrCat(kIdsRow, "\n", kIdsRow));
  const fs::path second = folder_.Write("b.jsonl", R"({"prompt_ids": [7], "response_ids": [8]})");
  const std::string digest = Must(LoadData({first, second}, settings_, rules_)).digest;
  fs::rename(first, folder_ / "moved.jsonl");
  const LoadedData data = Must(LoadData({second, folder_ / "moved.jsonl"}, settings_, rules_));
  EXPECT_EQ(format_->splits, 2);
  EXPECT_NE(data.digest, digest);
  EXPECT_THAT(data.source_sizes, ElementsAre(1, 2));
  EXPECT_EQ(PartsOf(data.examples[0]), (Parts{{7}, {8}}));
  EXPECT_EQ(PartsOf(data.examples[2]), (Parts{{1}, {2, 3}}));
}

TEST_F(CacheTest, WhateverDecidesTheExamplesIsInTheKey) {
  fs::path file = folder_.Write("rows.jsonl", kIdsRow);
  rules_.tokenizer_folder = folder_ / "words";
  const std::vector<std::function<void()>> changes = {
      [] {},
      [&] { folder_.Write("rows.jsonl", R"({"prompt_ids": [1], "response_ids": [2, 4]})"); },
      [&] { file = folder_.Write("rows.ndjson", Must(ReadFile(file))); },
      [&] { format_->companion = folder_.Write("rows.idx", "1"); },
      [&] { folder_.Write("rows.idx", "2"); },
      [&] { settings_.fingerprint = "other"; },
      [&] { settings_.max_length = 9; },
      [&] { settings_.overflow = Overflow::kDrop; },
      [&] { rules_.vocabulary_size = 300; },
      [&] { rules_.fallback_end_token = 0; },
      [&] { rules_.responses[0].key = "answer"; },
      [&] { rules_.numbers = {{.key = "w", .fallback = 1}}; },
      [&] { rules_.numbers[0].fallback = 1 + 1e-12; },
      [&] { rules_.numbers[0].lowest = 0; },
      [&] { folder_.Write("words/tokenizer.json", "1"); },
      [&] { folder_.Write("words/tokenizer.json", "2"); },
      [&] { folder_.Write("words/tokenizer_config.json", "1"); },
      [&] { folder_.Write("words/chat_template.jinja", "1"); }};
  for (int i = 0; i < std::ssize(changes); ++i) {
    changes[i]();
    Must(LoadData({file}, settings_, rules_));
    ASSERT_EQ(format_->splits, i + 1);
  }
}

TEST_F(CacheTest, AnEntryCutOrAlteredAnywhereIsMadeAgainWithANote) {
  const fs::path file = folder_.Write("rows.jsonl", kIdsRow);
  Must(LoadData({file}, settings_, rules_));
  const fs::path entry = Entries().at(0);
  for (size_t at = 0; at < fs::file_size(entry); at += 7) {
    std::string altered = Must(ReadFile(entry));
    const std::string cut = altered.substr(0, at);
    altered[at] ^= 1;
    for (const std::string& bytes : {cut, altered}) {
      Must(Must(OutputFile::Create(entry)).Append(bytes));
      const LoadedData data = Must(LoadData({file}, settings_, rules_));
      ASSERT_THAT(data.notes, ElementsAre(HasSubstr(entry.string() + " was made again"))) << at;
      ASSERT_EQ(PartsOf(data.examples[0]), (Parts{{1}, {2, 3}}));
    }
  }
}

TEST_F(CacheTest, ACopyOfTheFolderServes) {
  Must(Load(kIdsRow));
  settings_.cache_folder = folder_ / "copy";
  fs::copy(folder_ / "cache", settings_.cache_folder, fs::copy_options::recursive);
  EXPECT_THAT(Must(Load(kIdsRow)).notes, IsEmpty());
  EXPECT_EQ(format_->splits, 1);
}

TEST_F(CacheTest, OfManyThatStartTogetherOneTokenises) {
  const fs::path file = folder_.Write("rows.jsonl", kIdsRow);
  format_->on_split = [] { std::this_thread::sleep_for(std::chrono::milliseconds(100)); };
  std::vector<std::future<LoadedData>> ranks(4);
  for (auto& rank : ranks) {
    rank =
        std::async(std::launch::async, [&] { return Must(LoadData({file}, settings_, rules_)); });
  }
  for (auto& rank : ranks) EXPECT_EQ(PartsOf(rank.get().examples[0]), (Parts{{1}, {2, 3}}));
  EXPECT_EQ(format_->splits, 1);
}

TEST_F(CacheTest, KeepsNothingOfABadFileOrOfOneThatChangesWhileItIsRead) {
  EXPECT_THAT(Load(absl::StrCat(kIdsRow, "\n{}")), IsRefused("rows.jsonl:2"));
  format_->on_split = [&] { folder_.Write("rows.jsonl", absl::StrCat(kIdsRow, "\n", kIdsRow)); };
  EXPECT_THAT(Load(kIdsRow), IsRefused("rows.jsonl", "changed while"));
  EXPECT_THAT(Entries(), IsEmpty());
}

TEST_F(CacheTest, AFolderThatCannotBeMadeNamesTheOption) {
  settings_.cache_folder = folder_.Write("taken", "") / "cache";
  EXPECT_THAT(Load(kIdsRow).status().message(),
              testing::AllOf(HasSubstr("taken/cache"), HasSubstr("run.cache_dir")));
}

TEST_F(CacheTest, AFullDiskNamesTheOptionAndLeavesNothing) {
  const fs::path file = folder_.Write("rows.jsonl", kIdsRow);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  for (const rlim_t bytes : {10, 100}) {  // Too little for the records, then for the footer.
    const rlimit small = {bytes, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    const absl::Status status = LoadData({file}, settings_, rules_).status();
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    EXPECT_THAT(status.message(), HasSubstr("run.cache_dir"));
    EXPECT_THAT(Entries(), IsEmpty());
  }
}

TEST_F(CacheTest, WithoutAFolderNothingIsLeftBehind) {
  Must(CreateFolders(folder_ / "tmp"));
  const ScopedVariable temporary("TMPDIR", folder_ / "tmp");
  settings_.cache_folder.clear();
  const LoadedData data = Must(Load(kIdsRow));
  EXPECT_TRUE(fs::is_empty(folder_ / "tmp"));
  EXPECT_EQ(PartsOf(data.examples[0]), (Parts{{1}, {2, 3}}));
}

}  // namespace
}  // namespace keel
