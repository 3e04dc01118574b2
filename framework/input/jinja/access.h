// Parts of values: object.name, object[key] and object[start:stop:step].
#pragma once

#include "framework/input/jinja/value.h"

namespace keel::jinja {

// A missing part is undefined, and a part of something undefined is an error. Each of the two
// falls back on the other, so that `schema.items` is a method even if there is such a key.
Value GetAttribute(const Value& object, const Value& name);
Value GetItem(const Value& object, const Value& key);

// A bound that is left out is none.
Value GetSlice(const Value& object, const Value& start, const Value& stop, const Value& step);

}  // namespace keel::jinja
