// Parquet, through Arrow. No other file includes Arrow's headers, which are slow to compile.
#include <algorithm>
#include <map>
#include <mutex>

#include <absl/strings/str_join.h>
#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <arrow/util/float16.h>
#include <arrow/visit_array_inline.h>
#include <nlohmann/json.hpp>
#include <parquet/arrow/reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include "framework/core/base/ordered_json.h"
#include "framework/core/base/text.h"
#include "framework/input/data/formats/built_in.h"
#include "framework/input/data/formats/records.h"
#include "framework/input/data/formats/signatures.h"

namespace keel {
namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;

// Runs a call to Arrow, which reports some errors in its result and throws others.
template <typename T, typename Call>
absl::StatusOr<T> FromArrow(const Call& call) {
  try {
    arrow::Result<T> result = call();
    if (result.ok()) return std::move(result).ValueUnsafe();
    return InputError("the Parquet data is damaged or unsupported: ",
                      Printable(result.status().message()));
  } catch (const std::exception& error) {
    return InputError("the Parquet data is damaged or unsupported: ", Printable(error.what()));
  }
}

// Turns one row of Arrow's columns into a Tree, which is Json or OrderedJson.
template <typename Tree>
class RowConverter {
 public:
  Tree Convert(const arrow::Array& array, int64_t i) {
    if (++bytes_ > kLongestRowBytes || array.IsNull(i)) return nullptr;
    Tree value;
    auto visitor = Visitor{*this, i, value};
    return arrow::VisitArrayInline(array, &visitor).ok() ? std::move(value) : Tree::binary({});
  }

  bool is_too_long() const { return bytes_ > kLongestRowBytes; }
  const std::vector<std::string>& repeated_keys() const { return repeated_; }

 private:
  struct Visitor {
    template <typename Array>
    arrow::Status Visit(const Array& array) {
      value = converter.Value(array, i);
      return arrow::Status::OK();
    }

    RowConverter& converter;
    int64_t i;
    Tree& value;
  };

  template <typename Array, typename Type = typename Array::TypeClass>
  Tree Value(const Array& array, int64_t i) {
    constexpr arrow::Type::type kId = Type::type_id;
    if constexpr (arrow::is_integer(kId)) {
      // As the parser does, so that a row's types do not depend on its format.
      const auto number = array.Value(i);
      using Unsigned = std::make_unsigned_t<typename Type::c_type>;
      return std::cmp_less(number, 0) ? Tree(number) : Tree(static_cast<Unsigned>(number));
    } else if constexpr (kId == arrow::Type::HALF_FLOAT) {
      return arrow::util::Float16::FromBits(array.Value(i)).ToDouble();
    } else if constexpr (kId == arrow::Type::BOOL || arrow::is_floating(kId)) {
      return array.Value(i);
    } else if constexpr (arrow::is_string(kId) || kId == arrow::Type::STRING_VIEW) {
      bytes_ += array.GetView(i).size();
      return array.GetView(i);
    } else if constexpr (kId == arrow::Type::DICTIONARY) {
      return Convert(*array.dictionary(), array.GetValueIndex(i));
    } else if constexpr (kId == arrow::Type::MAP) {
      return MapValue(array, i);
    } else if constexpr (kId == arrow::Type::STRUCT) {
      Tree object = Tree::object();
      for (int f = 0; f < array.num_fields(); ++f) {
        // A struct has every field that any row has, so a null is a key that this row lacks.
        if (std::is_same_v<Tree, OrderedJson> && array.field(f)->IsNull(i)) continue;
        Add(object, array.type()->field(f)->name(), *array.field(f), i);
      }
      return object;
    } else if constexpr (arrow::is_list_like(kId) || arrow::is_list_view(kId)) {
      Tree list = Tree::array();
      for (int64_t k = 0; k < array.value_length(i) && bytes_ <= kLongestRowBytes; ++k) {
        list.push_back(Convert(*array.values(), array.value_offset(i) + k));
      }
      return list;
    } else {
      return Tree::binary({});
    }
  }

  // `datasets` keeps values of mixed types as JSON text, in an extension type.
  Tree Value(const arrow::ExtensionArray& array, int64_t i) {
    Tree stored = Convert(*array.storage(), i);
    if (!stored.is_string() || array.extension_type()->extension_name() != "arrow.json") {
      return stored;
    }
    const auto& text = stored.template get_ref<const std::string&>();
    return ParseJson(text).ok() ? Tree::parse(text) : Tree::binary({});
  }

  Tree MapValue(const arrow::MapArray& array, int64_t i) {
    Tree object = Tree::object();
    for (int64_t at = array.value_offset(i); at < array.value_offset(i + 1); ++at) {
      const Tree key = Convert(*array.keys(), at);
      if (!key.is_string() && !key.is_number()) return Tree::binary({});
      Add(object, key.is_string() ? key.template get<std::string>() : key.dump(), *array.items(),
          at);
    }
    return object;
  }

  void Add(Tree& object, const std::string& key, const arrow::Array& array, int64_t i) {
    path_.emplace_back(key);
    if (object.contains(key)) repeated_.push_back(absl::StrJoin(path_, "."));
    object[key] = Convert(array, i);
    path_.pop_back();
  }

  size_t bytes_ = 0;  // One for each value, and those of the strings.
  std::vector<std::string_view> path_;
  std::vector<std::string> repeated_;
};

absl::Status VisitArrowRow(const arrow::StructArray& rows, int64_t row, const RowVisitor& visit) {
  RowConverter<Json> converter;
  const Json fields = converter.Convert(rows, row);
  if (converter.is_too_long()) return RowTooLong();
  return visit({.fields = fields, .repeated_keys = converter.repeated_keys(), .in_order = [&] {
                  return RowConverter<OrderedJson>().Convert(rows, row);
                }});
}

bool NestsDeeperThan(const arrow::FieldVector& fields, int levels) {
  return std::ranges::any_of(fields, [&](const auto& field) {
    return levels == 0 || NestsDeeperThan(field->type()->fields(), levels - 1);
  });
}

struct ParquetFile {
  // Parses the footer only if there is no `metadata` yet.
  arrow::Result<std::unique_ptr<parquet::arrow::FileReader>> NewReader() const {
    parquet::ReaderProperties pages;
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties columns(/*use_threads=*/false);
    columns.set_pre_buffer(false);
    columns.set_arrow_extensions_enabled(true);
    const auto bytes = std::make_shared<arrow::Buffer>(mapping.bytes());
    parquet::arrow::FileReaderBuilder builder;
    ARROW_RETURN_NOT_OK(
        builder.Open(std::make_shared<arrow::io::BufferReader>(bytes), pages, metadata));
    return builder.properties(columns)->Build();
  }

  std::string name;
  MappedFile mapping;
  std::shared_ptr<parquet::FileMetaData> metadata;
};

// Arrow reads a row group only from its start, and one may hold a whole data set. So its blocks
// share a reader, and each takes one batch. Any order works; file order, or nearly, is quickest.
class RowGroup {
 public:
  RowGroup(ParquetFile file, int index, int64_t first_row)
      : file_(std::move(file)), index_(index), first_row_(first_row) {
    // Encoding can make rows look far smaller than they are.
    constexpr double kMostRows = 1024;
    const auto group = file_.metadata->RowGroup(index);
    rows_ = group->num_rows();
    const double share = 1.0 * kBlockBytes / std::max<int64_t>(group->total_byte_size(), 1);
    batch_rows_ = static_cast<int64_t>(std::clamp(share * rows_, 1.0, kMostRows));
  }

  int64_t rows() const { return rows_; }
  int64_t batches() const { return (rows_ + batch_rows_ - 1) / batch_rows_; }

  absl::Status Visit(int64_t batch, const RowVisitor& visit) {
    const auto rows = FromArrow<std::shared_ptr<arrow::StructArray>>([&] { return Rows(batch); });
    if (!rows.ok()) return WithContext(rows.status(), file_.name);
    for (int64_t i = 0; i < (*rows)->length(); ++i) {
      if (const absl::Status status = VisitArrowRow(**rows, i, visit); !status.ok()) {
        const int64_t number = first_row_ + batch * batch_rows_ + i + 1;
        return WithContext(status, absl::StrCat(file_.name, ": row ", number));
      }
    }
    file_.mapping.DropPages();
    return absl::OkStatus();
  }

 private:
  struct Cursor {
    std::unique_ptr<parquet::arrow::FileReader> file;
    std::unique_ptr<arrow::RecordBatchReader> batches;
    int64_t next = 0;
  };

  arrow::Result<std::shared_ptr<arrow::StructArray>> Rows(int64_t number) {
    ARROW_ASSIGN_OR_RAISE(const Batch batch, Take(number));
    ARROW_RETURN_NOT_OK(batch->ValidateFull());
    return batch->ToStructArray();
  }

  arrow::Result<Batch> Take(int64_t number) {
    constexpr size_t kMostWaiting = 256;
    const std::scoped_lock lock(mutex_);
    if (auto found = waiting_.extract(number)) return std::move(found.mapped());
    // It is put back only if it has not failed or finished.
    std::unique_ptr<Cursor> cursor = std::move(cursor_);
    if (cursor == nullptr || cursor->next > number) {
      cursor = std::make_unique<Cursor>();
      ARROW_ASSIGN_OR_RAISE(cursor->file, file_.NewReader());
      cursor->file->set_batch_size(batch_rows_);
      ARROW_ASSIGN_OR_RAISE(cursor->batches, cursor->file->GetRecordBatchReader({index_}));
    }
    Batch batch;
    for (; cursor->next <= number; ++cursor->next) {
      ARROW_ASSIGN_OR_RAISE(batch, cursor->batches->Next());
      const int64_t expected = std::min(batch_rows_, rows_ - cursor->next * batch_rows_);
      if (batch == nullptr || batch->num_rows() != expected) {
        return arrow::Status::Invalid("a row group does not have the rows that it claims");
      }
      if (cursor->next < number) waiting_[cursor->next] = batch;
      if (waiting_.size() > kMostWaiting) waiting_.erase(waiting_.begin());
    }
    if (cursor->next < batches()) cursor_ = std::move(cursor);
    return batch;
  }

  ParquetFile file_;
  int index_;
  int64_t first_row_;
  int64_t rows_;
  int64_t batch_rows_;

  std::mutex mutex_;
  std::unique_ptr<Cursor> cursor_;
  std::map<int64_t, Batch> waiting_;  // Read on the way to a later batch.
};

arrow::Result<std::vector<RowBlock>> BlocksOf(ParquetFile file) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, file.NewReader());
  file.metadata = reader->parquet_reader()->metadata();
  std::shared_ptr<arrow::Schema> schema;
  ARROW_RETURN_NOT_OK(reader->GetSchema(&schema));
  if (NestsDeeperThan(schema->fields(), kDeepestJsonNesting)) {
    return arrow::Status::Invalid("it is nested more than ", kDeepestJsonNesting, " levels deep");
  }
  std::vector<RowBlock> blocks;
  int64_t rows = 0;
  for (int index = 0; index < file.metadata->num_row_groups(); ++index) {
    const auto group = std::make_shared<RowGroup>(file, index, rows);
    if (group->rows() < 0 || group->rows() > file.metadata->num_rows() - rows) {
      return arrow::Status::Invalid("its counts of rows disagree");
    }
    for (int64_t batch = 0; batch < group->batches(); ++batch) {
      blocks.emplace_back(std::bind_front(&RowGroup::Visit, group, batch));
    }
    rows += group->rows();
  }
  if (rows < file.metadata->num_rows())
    return arrow::Status::Invalid("its counts of rows disagree");
  return blocks;
}

}  // namespace

absl::StatusOr<std::vector<RowBlock>> SplitWithArrow(const fs::path& path,
                                                     const MappedFile& mapping) {
  auto blocks = FromArrow<std::vector<RowBlock>>([&] {
    return BlocksOf({.name = Printable(path.string()), .mapping = mapping, .metadata = nullptr});
  });
  if (!blocks.ok()) return Unreadable(path, blocks.status().message());
  return blocks;
}

}  // namespace keel
