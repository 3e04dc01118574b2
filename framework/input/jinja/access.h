// Implements object.name, object[key] and object[start:stop:step].
#pragma once

#include "framework/input/jinja/value.h"

namespace keel::jinja {

// A missing attribute or item is undefined, and any access to an undefined value is an error. As in
// Jinja, GetAttribute tries attributes before keys, and GetItem tries keys before attributes. So
// `schema.items` is a method even if the dict has such a key.
Value GetAttribute(const Value& object, const Value& name);
Value GetItem(const Value& object, const Value& key);

// Pass None for a bound that the template omits.
Value GetSlice(const Value& object, const Value& start, const Value& stop, const Value& step);

}  // namespace keel::jinja
