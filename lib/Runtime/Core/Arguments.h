// Checks a call's arguments against the types that the method was compiled for, and makes the
// objects and enum members that the caller has spelled out.
#pragma once

#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {

/// Turns a narrower number into the wider one that is wanted, and puts the objects in. Gives None
/// or a list that owns those, to be released after the call. It may fail the instance.
Value checkArguments(Instance *instance, const Method &method, Value *arguments);

/// The node behind this one's children.
const TypeNode *after(const TypeNode *node);
bool isText(Value value, const char *text);
/// Without regard to the sizes that other values give to names.
bool matchesAlone(const TypeNode *type, Value value, bool widen);

bool hasClasses(const TypeNode *type);
/// A new reference to a copy, with an object or a member wherever the type has one and the value
/// stands for it. All else is left for the check to reject.
Value withObjects(Instance *instance, const TypeNode *type, Value value);

} // namespace quench::runtime
