// Services on the records of Autograd.h.
#include "lib/Abi/Autograd.h"

#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {

using enum GradState;

constexpr int64_t kFlags = kRetains | kSealed;

static int64_t &bitsOf(Value record) { return asSequence(record)->items[1].as.integer; }

static GradState stateOf(Value record) { return GradState{bitsOf(record) & ~kFlags}; }

static void setState(Value record, GradState state) {
  bitsOf(record) = (bitsOf(record) & kFlags) | static_cast<int64_t>(state);
}

static Value baseOf(Value record) {
  return asSequence(record)->length > 2 ? asSequence(record)->items[2] : record;
}

static bool isComputed(Value record) {
  return stateOf(record) == Upstream || stateOf(record) == Tied || stateOf(record) == Computed;
}

static bool requiresGrad(Value record) {
  return stateOf(record) != Plain || stateOf(baseOf(record)) != Plain;
}

static bool isRecordFor(Value tensor, Value record) {
  if (tensor.kind != QUENCH_TENSOR || record.kind != QUENCH_LIST || asSequence(record)->length != 2)
    return false;
  Value grad = asSequence(record)->items[0], state = asSequence(record)->items[1];
  bool fits = grad.kind == QUENCH_TENSOR && asTensor(grad)->detail == asTensor(tensor)->detail;
  for (int32_t d = 0; fits && d < asTensor(tensor)->rank(); ++d)
    fits = asTensor(grad)->dimensions()[d].size == asTensor(tensor)->dimensions()[d].size;
  return (fits || grad.kind == QUENCH_NONE) && state.kind == QUENCH_INT && state.as.integer >= 0 &&
         GradState{state.as.integer} <= Tied;
}

void setAutograd(Instance *instance, Value records) {
  bool fits = records.kind == QUENCH_DICT;
  for (int64_t i = 0; fits && i < asSequence(records)->length; i += 2)
    fits = isRecordFor(asSequence(records)->items[i], asSequence(records)->items[i + 1]);
  if (fits)
    instance->autograd = retain(asSequence(records));
  else
    instance->fail(
        "each tensor needs a state from 0 to 3, and no .grad or one of its dtype and sizes");
}

/// When the table is full, drops the tensors that nothing else holds.
static bool remember(Instance *instance, Sequence *table, Value tensor, Value record) {
  if (table->length == table->capacity) {
    int64_t kept = 0;
    for (int64_t i = 0; i < table->length; i += 2) {
      bool isDead = asTensor(table->items[i])->references == 1;
      for (int64_t part = i; part < i + 2; ++part)
        if (isDead)
          release(instance, table->items[part]);
        else
          table->items[kept++] = table->items[part];
    }
    table->length = kept;
    rehash(instance, table);
    if (!reserve(instance, table, 2 * kept))
      return false;
  }
  return assign(instance, table, tensor, record);
}

/// Takes a table, a tensor that may be put into a container, and its record.
QUENCH_SERVICE(record_remember) {
  remember(instance, asSequence(args[0]), args[1], args[2]);
  return kNone;
}

/// Takes a table, a tensor, and its state if neither the table nor the caller knows it.
QUENCH_SERVICE(record_find) {
  Value *known = lookUp(asSequence(args[0]), args[1]);
  if (!known && instance->autograd)
    known = lookUp(instance->autograd, args[1]);
  if (known)
    return retain(*known);
  Value items[] = {kNone, args[2]}, record = of(newSequence(instance, QUENCH_LIST, items, 2));
  if (instance->failed || remember(instance, asSequence(args[0]), args[1], record))
    return record;
  release(instance, record);
  return kNone;
}

/// Takes the source's record, and the view's own state. An operator that may copy adds its operand,
/// its result, and whether it otherwise gives the operand itself.
QUENCH_SERVICE(new_view_record) {
  bool isView = count == 2 || ownerOf(asTensor(args[2])) == ownerOf(asTensor(args[3]));
  if (count > 2 && isView && args[4].as.integer)
    return retain(args[0]);
  Value items[] = {kNone, args[1], baseOf(args[0])};
  if (isView)
    items[1].as.integer |= bitsOf(args[0]) & kSealed;
  return of(newSequence(instance, QUENCH_LIST, items, isView ? 3 : 2));
}

QUENCH_SERVICE(record_requires_grad) { return ofBool(requiresGrad(args[0])); }

QUENCH_SERVICE(record_keeps_grad) {
  return ofBool(isComputed(args[0]) ? (bitsOf(args[0]) & kRetains) != 0
                                    : stateOf(args[0]) != Plain);
}

QUENCH_SERVICE(record_allows_write) {
  Value base = baseOf(args[0]);
  return ofBool(!requiresGrad(args[0]) || isComputed(base) || stateOf(base) == Presumed);
}

QUENCH_SERVICE(record_is_sealed) { return ofBool((bitsOf(args[0]) & kSealed) != 0); }

/// Whether it is a view that requires a gradient only by way of its base.
QUENCH_SERVICE(record_is_outside_graph) {
  return ofBool(stateOf(args[0]) == Plain && requiresGrad(args[0]));
}

QUENCH_SERVICE(record_set_flag) {
  if (!isComputed(args[0]))
    setState(args[0], args[1].as.integer ? Leaf : Plain);
  else if (!args[1].as.integer)
    instance->fail("only a leaf can cease to require a gradient; use detach");
  return kNone;
}

QUENCH_SERVICE(record_retain) {
  if (isComputed(args[0]))
    bitsOf(args[0]) |= kRetains;
  return kNone;
}

/// Takes the target's record, and whether what is written requires a gradient.
QUENCH_SERVICE(record_write) {
  if (args[1].as.integer && !isComputed(baseOf(args[0])))
    setState(baseOf(args[0]), Computed);
  return kNone;
}

/// Takes a table of storages, a write's target, and maybe whether that requires a gradient.
QUENCH_SERVICE(note_written) {
  if (count == 2 || args[2].as.integer)
    remember(instance, asSequence(args[0]), of(ownerOf(asTensor(args[1]))), kNone);
  return kNone;
}

/// Takes that table, an input, and whether it has a gradient.
QUENCH_SERVICE(check_unwritten) {
  if (args[2].as.integer && lookUp(asSequence(args[0]), of(ownerOf(asTensor(args[1])))))
    return instance->fail("cannot differentiate with respect to a tensor that an in-place operator "
                          "has changed in a branch, a loop or a container; use the operator's form "
                          "without the underscore");
  return kNone;
}

QUENCH_SERVICE(check_untied) {
  for (int64_t i = 1; instance->autograd && i < instance->autograd->length; i += 2)
    if (stateOf(instance->autograd->items[i]) == Tied)
      return instance->fail("one argument was computed from another that requires a gradient, and "
                            "the model cannot follow that; pass it detached");
  return kNone;
}

/// Takes a count, the records of that many tensors that the pass cannot reach, and then those of
/// the tensors whose gradient it computes.
QUENCH_SERVICE(check_backward) {
  for (int64_t i = 1; instance->autograd && i < instance->autograd->length; i += 2) {
    Value record = instance->autograd->items[i];
    bool isSettled = stateOf(record) == Plain || stateOf(record) == Computed;
    for (int64_t k = 1; k < count; ++k)
      isSettled |= asSequence(args[k]) == asSequence(record) &&
                   (k <= args[0].as.integer || stateOf(record) == Leaf);
    if (!isSettled)
      return instance->fail("an argument requires a gradient, but backward fills only the .grad of "
                            "a leaf that the method marks or asks for it; pass it detached");
  }
  return kNone;
}

} // namespace quench::runtime
