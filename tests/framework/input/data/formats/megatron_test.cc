#include <absl/strings/str_join.h>

#include "tests/framework/input/data/formats/fixture.h"

namespace keel {
namespace {

using testing::ElementsAre;

class MegatronTest : public FormatTest {
 protected:
  absl::StatusOr<RowTexts> Load(std::string_view index, std::string_view tokens) {
    Write("c.bin", tokens);
    return Read("c.idx", index);
  }

  const std::string index_ = Must(ReadFile(Fixture("uint16.idx")));
  const std::string tokens_ = Must(ReadFile(Fixture("uint16.bin")));
};

template <typename T>
std::string BytesOf(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

struct Corpus {
  Corpus(Dice& dice, size_t documents, size_t longest) {
    std::vector<int32_t> lengths;
    std::vector<size_t> offsets;
    std::vector<size_t> boundaries = {0};
    for (; documents > 0; --documents) {
      std::vector<int32_t> ids;
      for (size_t left = dice.Below(3); left > 0; --left) {
        offsets.push_back(tokens.size() + 4 * ids.size());
        lengths.push_back(dice.Below(longest));
        for (int i = 0; i < lengths.back(); ++i) ids.push_back(dice.Below(200'000));
      }
      boundaries.push_back(lengths.size());
      tokens += BytesOf(ids);
      if (!ids.empty()) rows.push_back(R"({"text_ids":[)" + absl::StrJoin(ids, ",") + "]}");
    }
    index = absl::StrCat(std::string_view("MMIDIDX\0\0\1\0\0\0\0\0\0\0\4", 18),
                         BytesOf<size_t>({lengths.size(), boundaries.size()}), BytesOf(lengths),
                         BytesOf(offsets), BytesOf(boundaries));
  }

  std::string index;
  std::string tokens;
  RowTexts rows;
};

TEST_F(MegatronTest, ReadsEachIntegerTypeByEitherName) {
  for (const auto& [type, extremes] : std::vector<std::pair<std::string, std::string>>{
           {"uint8", "0,255"},
           {"int8", "-128,127"},
           {"uint16", "0,65535"},
           {"int16", "-32768,32767"},
           {"int32", "-2147483648,2147483647"},
           {"int64", "-9223372036854775808,9223372036854775807"}}) {
    for (const char* extension : {".bin", ".idx"}) {
      EXPECT_THAT(Must(ReadPath(Fixture(type + extension))),
                  ElementsAre(R"({"text_ids":[1,2,3,4]})", R"({"text_ids":[)" + extremes + "]}"));
    }
  }
  EXPECT_THAT(RefuseRow(Fixture("int8.idx"), 2), IsRefused("int8.bin: document 3: no"));
}

TEST_F(MegatronTest, SaysThatItReadsBothFiles) {
  const fs::path index = folder_.Write("C.IDX", index_);
  const fs::path tokens = folder_.Write("C.BIN", tokens_);
  for (const char* format : {"auto", "megatron"}) {
    Must(Use(format));
    EXPECT_THAT(format_->FilesRead(index), ElementsAre(index, tokens));
    EXPECT_THAT(format_->FilesRead(tokens), ElementsAre(index, tokens));
  }
  EXPECT_THAT(format_->FilesRead("a.b"), ElementsAre("a.b.idx", "a.b.bin"));
}

TEST_F(MegatronTest, NamesWhatIsWrong) {
  const auto with = [&](size_t at, char byte) {
    return std::string(index_).replace(at, 1, 1, byte);
  };
  EXPECT_THAT(Read("alone.bin", tokens_), IsRefused("alone.idx", "missing"));
  EXPECT_THAT(Load(with(0, 'T'), tokens_), IsRefused("c.idx", "not a Megatron index"));
  EXPECT_THAT(Load(with(9, 2), tokens_), IsRefused("version is 2"));
  EXPECT_THAT(Load(with(17, 7), tokens_), IsRefused("dtype code 7"));
  EXPECT_THAT(Load(with(25, 0x40), tokens_), IsRefused("cut short"));
  EXPECT_THAT(Load(with(54, 4), tokens_), IsRefused("sequence 2 has a wrong"));
  EXPECT_THAT(Load(with(78, 3), tokens_), IsRefused("do not cover"));
  EXPECT_THAT(Load(index_ + "abc", tokens_), IsRefused("multimodal"));
  EXPECT_THAT(Load(index_, tokens_.substr(2)), IsRefused("12 bytes of tokens", "has 10"));
  EXPECT_THAT(Load(index_, "version https://git-lfs"), IsRefused("c.bin", "Git LFS"));
}

TEST_F(MegatronTest, KeepsDocumentsWholeAcrossBlocks) {
  Dice dice(1);
  const Corpus corpus(dice, 200, 2000);
  EXPECT_EQ(Must(Load(corpus.index, corpus.tokens)), corpus.rows);
  EXPECT_EQ(blocks_, 2);
}

TEST_F(MegatronTest, ReadsBackRandomCorporaAndLosesNoTokenToDamage) {
  const auto count_tokens = [](const RowTexts& rows) {
    return std::ranges::count(absl::StrJoin(rows, ""), ',') + std::ssize(rows);
  };
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Corpus corpus(dice, seed % 6, 5);
    ASSERT_EQ(Must(Load(corpus.index, corpus.tokens)), corpus.rows);
    const auto damaged = Load(dice.Damage(corpus.index), corpus.tokens);
    if (damaged.ok()) {
      ASSERT_EQ(count_tokens(*damaged), count_tokens(corpus.rows));
    } else {
      ASSERT_THAT(damaged, IsRefused("c.idx"));
    }
  }
}

}  // namespace
}  // namespace keel
