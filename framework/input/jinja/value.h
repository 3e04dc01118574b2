// The values of a template, which behave as Python's do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace keel::jinja {

class Value;
using Items = std::vector<Value>;
using Entries = std::vector<std::pair<Value, Value>>;  // In the order of insertion.

enum class Kind {
  kUndefined,
  kNone,
  kBool,
  kInt,
  kFloat,
  kString,
  kList,
  kTuple,
  kRange,
  kView,  // The result of a dict's keys(), values() or items().
  // The result of a filter such as `map`. It is always truthy, and can be iterated only once.
  kGenerator,
  kDict,
  kNamespace,
  kLoop,
  kFunction,  // A macro, function or method that is named but not called.
};

// A Value is cheap to copy, because copies share their contents. Only a namespace is mutable.
class Value {
 public:
  Value() = default;  // Undefined.

  // `name` is the name whose lookup failed, for error messages.
  static Value Undefined(const Value& name);
  static Value None() { return Value(Kind::kNone); }
  static Value Bool(bool truth) { return Value(Kind::kBool, truth); }
  static Value Int(int64_t number) { return Value(Kind::kInt, number); }
  static Value Float(double number);
  static Value String(std::string text);
  // Returns a string that refers to `text` without copying it. `text` must outlive the rendering.
  static Value Borrowed(std::string_view text);
  static Value Sequence(Kind kind, Items items);
  static Value List(Items items) { return Sequence(Kind::kList, std::move(items)); }
  // The keys must be distinct.
  static Value Dict(Entries entries);
  // The caller owns `attributes`, so that a namespace that contains itself does not leak.
  static Value Namespace(Entries* attributes);
  // Returns the `loop` variable for item `index` of `list`.
  static Value Loop(const Value& list, size_t index);
  static Value Function() { return Value(Kind::kFunction); }

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_integer() const { return is(Kind::kBool) || is(Kind::kInt); }
  bool is_number() const { return is_integer() || is(Kind::kFloat); }
  bool is_indexed() const { return is(Kind::kList) || is(Kind::kTuple) || is(Kind::kRange); }
  bool has_items() const { return is_indexed() || is(Kind::kView) || is(Kind::kGenerator); }

  // These accessors throw if the value is of another kind.
  int64_t integer() const;
  double number() const;
  std::string_view text() const;
  const Items& items() const;
  const Entries& entries() const;
  Entries& attributes() const;
  size_t loop_index() const { return integer_; }

  // Returns a string that shares this one's memory. `part` must point into text().
  Value Substring(std::string_view part) const;

  // Marks a string as the result of the `safe` filter. A plain string that is joined to it with `+`
  // is HTML-escaped.
  Value AsMarkup() const;
  bool is_markup() const { return is(Kind::kString) && integer_ != 0; }

  bool IsTrue() const;
  size_t Length() const;
  // Returns, as a list, the items that a `for` loop over this value would visit.
  Value ToList() const;

  // Returns a description for error messages, such as "a list".
  std::string Description() const;
  [[noreturn]] void FailExpecting(std::string_view expected) const;

 private:
  struct Contents;

  explicit Value(Kind kind, int64_t integer = 0) : kind_(kind), integer_(integer) {}
  const Contents& contents() const;
  void Contain(const Value& part);

  Kind kind_ = Kind::kUndefined;
  int depth_ = 0;
  union {
    int64_t integer_ = 0;
    double float_;
    Entries* attributes_;
  };
  std::string_view text_;
  std::shared_ptr<const void> shared_;  // A std::string or Contents.
};

bool Equal(const Value& a, const Value& b);

// Returns the value at `key`, or null if there is no such key.
const Value* Find(const Entries& entries, const Value& key);
void Set(Entries& entries, const Value& key, Value value);

}  // namespace keel::jinja
