// The C interface of include/quench/quench.h.
#include "lib/Abi/StateDescription.h"
#include "lib/Runtime/Core/Arguments.h"
#include "lib/Runtime/Core/Scratch.h"
#include "lib/Runtime/Core/Variants.h"
#include "lib/Runtime/Values/Handles.h"

struct QuenchLoan {
  QuenchLoan *next;
  QuenchInstance *instance;
  quench::runtime::Tensor *tensor;
};

namespace quench::runtime {
namespace {

int finish(Instance *instance) {
  if (instance->gpu)
    device::leave(instance);
  if (!instance->failed)
    return 0;
  if (instance->where)
    instance->error << instance->where;
  instance->failed = 0;
  return 1;
}

int finish(Instance *instance, Object *made, Value *result) {
  *result = of(made);
  return finish(instance);
}

/// Counts are not atomic, so a loan that another thread has ended waits for the instance's own.
void collectLoans(Instance *instance) {
  QuenchLoan *next = __atomic_exchange_n(&instance->endedLoans, nullptr, __ATOMIC_ACQUIRE);
  while (QuenchLoan *loan = next) {
    next = loan->next;
    release(instance, loan->tensor);
    instance->heap.free(loan);
  }
}

void letGo(Instance *instance) {
  if (__atomic_sub_fetch(&instance->holders, 1, __ATOMIC_ACQ_REL) > 0)
    return;
  collectLoans(instance);
  device::close(instance);
  instance->heap.trim();
  Source(instance->heap.source).free(instance);
}

void clearState(Instance *instance) {
  for (int64_t slot = 0; slot < quench_model.stateSlots; ++slot) {
    release(instance, instance->state[slot]);
    instance->state[slot] = kNone;
  }
}

const char *unusable() { return chooseVariant().problem; }

/// No generated code runs on an instance before this has succeeded.
int checkProcessor(Instance *instance) {
  if (instance->variant < 0)
    instance->fail(unusable());
  return finish(instance);
}

int resetState(Instance *instance) {
  if (checkProcessor(instance))
    return 1;
  clearState(instance);
  Value nothing;
  quench_model.initialize(instance, nullptr, &nothing);
  device::leave(instance);
  instance->initialized = !instance->failed;
  return finish(instance);
}

const QuenchMethod *method(int64_t index) {
  bool exists = index >= 0 && index < quench_model.methodCount;
  return exists ? &quench_model.methods[index].signature : nullptr;
}

Instance *createWith(const QuenchOptions *given) {
  QuenchOptions options{};
  if (given)
    __builtin_memcpy(&options, given, given->size < sizeof options ? given->size : sizeof options);
  void *memory =
      Source(options).allocate(sizeof(Instance) + quench_model.stateSlots * sizeof(Value));
  if (!memory)
    return nullptr;
  auto *instance = new (memory) Instance(options);
  instance->variant = chooseVariant().variant;
  instance->state = reinterpret_cast<Value *>(instance + 1);
  for (int64_t slot = 0; slot < quench_model.stateSlots; ++slot)
    instance->state[slot] = kNone;
  return instance;
}

Instance *create(int32_t threads) {
  QuenchOptions options{sizeof options, threads};
  return createWith(&options);
}

Value takeChanges(Instance *instance) {
  Value changes = of(instance->changes);
  instance->changes = nullptr;
  return changes;
}

void forgetAutograd(Instance *instance) {
  release(instance, of(instance->autograd));
  instance->autograd = nullptr;
}

void releaseMemory(Instance *instance) {
  collectLoans(instance);
  forgetTables(instance);
  if (instance->frame)
    instance->heap.source.free(instance->frame);
  instance->frame = nullptr;
  instance->frameBytes = 0;
  device::releaseMemory(instance);
  instance->heap.release();
}

void keepMemory(Instance *instance, int keeps) { instance->keepsMemory = keeps; }

void destroy(Instance *instance) {
  if (!instance)
    return;
  instance->pool.stop();
  clearState(instance);
  release(instance, takeChanges(instance));
  forgetAutograd(instance);
  instance->error.clear();
  releaseMemory(instance);
  letGo(instance);
}

/// Otherwise all children of one process would draw the same numbers.
void reseedAfterFork(Instance *instance) {
  if (instance->forkCount == platform::forkCount())
    return;
  instance->forkCount = platform::forkCount();
  if (!instance->isSeeded)
    instance->randomState = platform::entropy();
}

int run(Instance *instance, int64_t index, const Value *given, int64_t count, Value *result) {
  *result = kNone;
  if (!method(index)) {
    instance->fail() << "there is no method number " << index;
    return finish(instance);
  }
  const Method &callee = quench_model.methods[index];
  int64_t wanted = callee.signature.parameter_count;
  if (count > wanted) {
    instance->fail() << callee.signature.name << " takes " << wanted
                     << (wanted == 1 ? " argument" : " arguments") << ", got " << count;
    return finish(instance);
  }
  collectLoans(instance);
  release(instance, takeChanges(instance));
  if (!instance->initialized && resetState(instance))
    return 1;
  reseedAfterFork(instance);

  auto *arguments = static_cast<Value *>(__builtin_alloca((wanted + 1) * sizeof(Value)));
  for (int64_t i = 0; i < wanted; ++i) {
    arguments[i] = i < count ? given[i] : Value{QUENCH_DEFAULT};
    if (!isObject(arguments[i]) && arguments[i].kind != QUENCH_MODULE)
      arguments[i].detail = 0;
  }
  Owned objects(instance, checkArguments(instance, callee, arguments));
  if (instance->failed)
    return finish(instance);
  arguments[wanted] = of(instance->autograd);
  device::beginCall(instance, arguments, wanted + 1);
  if (!instance->failed && quench_model.usesStorages)
    callWithHandles(instance, callee, arguments, result);
  else if (!instance->failed)
    callee.function(instance, arguments, result);
  device::endCall(instance, *result);
  if (instance->failed) {
    release(instance, *result);
    *result = kNone;
  }
  trimTables(instance);
  if (!instance->keepsMemory && instance->heap.endCall())
    releaseMemory(instance);
  return finish(instance);
}

int call(Instance *instance, int64_t index, const Value *given, int64_t count, Value *result) {
  int status = run(instance, index, given, count, result);
  forgetAutograd(instance);
  return status;
}

const char *error(Instance *instance) { return instance->error.data(); }

/// Null if the compiled code can take such a tensor.
const char *problemWith(const QuenchTensor &tensor) {
  if (!dtypeName(tensor.dtype))
    return "a tensor has an unknown dtype";
  if (tensor.rank < 0 || tensor.rank > QUENCH_MAX_RANK)
    return "a tensor has too many dimensions";
  int64_t elements = 1;
  bool overflows = false, isEmpty = false;
  for (int32_t d = 0; d < tensor.rank; ++d) {
    if (tensor.sizes[d] < 0 || tensor.sizes[d] > kMaxSize)
      return "a tensor has a size below 0 or above 2^48";
    overflows |= __builtin_mul_overflow(elements, tensor.sizes[d], &elements);
    isEmpty |= tensor.sizes[d] == 0;
  }
  if (isEmpty)
    return nullptr;
  if (overflows || elements > kMaxSize)
    return "a tensor has more than 2^48 elements";
  return tensor.data ? nullptr : "a tensor has elements, but no memory";
}

Tensor *wrap(Instance *instance, const QuenchTensor &tensor) {
  if (const char *problem = problemWith(tensor)) {
    instance->fail(problem);
    return nullptr;
  }
  Dimension dimensions[QUENCH_MAX_RANK];
  for (int32_t d = 0; d < tensor.rank; ++d)
    dimensions[d] = {tensor.sizes[d], tensor.strides[d]};
  return newAlias(instance, nullptr, tensor.data, tensorDetail(tensor.dtype, tensor.rank),
                  dimensions);
}

int makeTensorOn(Instance *instance, const QuenchTensor *description, int32_t ordinal,
                 void (*done)(void *), void *context, Value *result) {
  Tensor *tensor = wrap(instance, *description);
  if (tensor)
    device::adopt(instance, tensor, ordinal);
  if (!instance->failed) {
    tensor->isGiven = true;
    tensor->done = done;
    tensor->context = context;
    return finish(instance, tensor, result);
  }
  release(instance, of(tensor));
  if (done)
    done(context);
  return finish(instance, nullptr, result);
}

int makeTensor(Instance *instance, const QuenchTensor *description, void (*done)(void *),
               void *context, Value *result) {
  return makeTensorOn(instance, description, -1, done, context, result);
}

int makeString(Instance *instance, const char *utf8, int64_t bytes, Value *result) {
  if (bytes < 0)
    instance->fail("a string has a negative length");
  return finish(instance, bytes < 0 ? nullptr : newString(instance, utf8, bytes), result);
}

int makeContainer(Instance *instance, int32_t kind, const Value *items, int64_t count,
                  Value *result) {
  Sequence *container = nullptr;
  bool isComplex = kind == QUENCH_COMPLEX && count == 2 && items[0].kind == QUENCH_FLOAT &&
                   items[1].kind == QUENCH_FLOAT;
  if (count < 0)
    instance->fail("a container has a negative length");
  else if (kind == QUENCH_LIST || kind == QUENCH_TUPLE || isComplex)
    container = newSequence(instance, kind, items, count);
  else if (kind == QUENCH_DICT && count % 2 == 0)
    container = newDictionary(instance, items, count);
  else
    instance->fail("these items do not make a container of this kind");
  return finish(instance, container, result);
}

void describe(Value value, QuenchTensor *description) {
  Tensor *tensor = asTensor(value);
  description->data = device::onHost(tensor);
  description->dtype = tensor->dtype();
  description->rank = tensor->rank();
  for (int32_t d = 0; d < tensor->rank(); ++d) {
    description->sizes[d] = tensor->dimensions()[d].size;
    description->strides[d] = tensor->dimensions()[d].stride;
  }
}

const char *string(Value value, int64_t *bytes) {
  *bytes = asString(value)->length;
  return asString(value)->bytes();
}

const Value *items(Value container, int64_t *count) {
  *count = asSequence(container)->length;
  return asSequence(container)->items;
}

template <Side Where>
QuenchLoan *lend(Instance *instance, Value value, QuenchTensor *description) {
  Tensor *tensor = asTensor(value);
  tensor = ownerOf(tensor)->references < 0 ? rowMajorCopy(instance, tensor) : retain(tensor);
  char *data = tensor ? device::share(instance, tensor, Where) : nullptr;
  device::leave(instance);
  void *memory = instance->failed ? nullptr : instance->heap.allocate(sizeof(QuenchLoan));
  if (!memory) {
    release(instance, of(tensor));
    if (!instance->failed)
      instance->failForMemory();
    finish(instance);
    return nullptr;
  }
  describe(of(tensor), description);
  description->data = data;
  __atomic_add_fetch(&instance->holders, 1, __ATOMIC_RELAXED);
  return new (memory) QuenchLoan{nullptr, instance, tensor};
}

void endLoan(QuenchLoan *loan) {
  Instance *instance = loan->instance;
  loan->next = __atomic_load_n(&instance->endedLoans, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(&instance->endedLoans, &loan->next, loan, true,
                                      __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
  }
  letGo(instance);
}

int save(Instance *instance, Value *bytes) {
  *bytes = kNone;
  if (!instance->initialized && resetState(instance))
    return 1;
  *bytes = saveState(instance);
  return finish(instance);
}

int load(Instance *instance, const char *bytes, int64_t count) {
  if (checkProcessor(instance))
    return 1;
  if (!instance->initialized && resetState(instance))
    return 1;
  loadState(instance, bytes, count);
  return finish(instance);
}

int64_t memoryInUse(Instance *instance) {
  collectLoans(instance);
  forgetTables(instance);
  instance->error.clear();
  return static_cast<int64_t>(instance->heap.bytesInUse());
}

void seed(Instance *instance, uint64_t number) {
  instance->isSeeded = true;
  instance->randomState = number;
  instance->twister.seed(number);
}

void observe(Instance *instance, void (*observer)(void *, const QuenchLaunch *), void *context) {
  instance->observer = observer;
  instance->observerContext = context;
}

void watch(Instance *instance, int (*isCancelled)(void *), void *context) {
  instance->watch = {isCancelled, context};
}

int hasState() { return quench_model.stateSlots > description::kPassedOnSlot; }

Value base(Value tensor) { return of(ownerOf(asTensor(tensor))); }

int wasWritten(Value tensor) {
  Tensor *owner = ownerOf(asTensor(tensor));
  if (!owner->isWritten)
    return 0;
  owner->isWritten = false;
  return 1;
}

template <auto Change>
int changeKept(Instance *instance, Value from, Value to) {
  if (from.kind != QUENCH_TENSOR || to.kind != QUENCH_TENSOR)
    instance->fail("only a tensor can take a tensor's place");
  else if (instance->initialized)
    Change(instance, from, to);
  return finish(instance);
}

template <typename Read>
int read(Instance *instance, Value *result, const Read &read) {
  *result = kNone;
  if (!instance->initialized && resetState(instance))
    return 1;
  if (!quench_model.attributes)
    instance->fail("the model was linked from its text, which has no attributes");
  else if (Owned value(instance, read()); !instance->failed)
    *result = retain(value.value);
  return finish(instance);
}

int attribute(Instance *instance, const char *path, Value *result) {
  return read(instance, result, [&] { return readAttribute(instance, path); });
}

int attributeNames(Instance *instance, const char *path, Value *names) {
  return read(instance, names, [&] { return readAttributeNames(instance, path); });
}

int fields(Instance *instance, Value object, Value *dictionary) {
  return read(instance, dictionary, [&] { return readFields(instance, object); });
}

int extraFiles(Instance *instance, Value *dictionary) {
  return read(instance, dictionary, [&] { return readExtraFiles(instance); });
}

int usesStorages() { return quench_model.usesStorages != 0; }

void setStorage(Value tensor, int64_t bytesBefore, int mayGrow) {
  ownerOf(asTensor(tensor))->bytesBefore = static_cast<intptr_t>(bytesBefore);
  ownerOf(asTensor(tensor))->isFixed = !mayGrow;
}

int usesAutograd() { return quench_model.usesAutograd != 0; }

int giveAutograd(Instance *instance, Value records) {
  forgetAutograd(instance);
  setAutograd(instance, records);
  return finish(instance);
}

void setStream(Instance *instance, void *stream) { instance->stream = stream; }

int moveToAllocator(Instance *instance, Value value, const QuenchDeviceAllocator *allocator,
                    void **owner) {
  Tensor *tensor = asTensor(value);
  *owner =
      ownerOf(tensor)->references < 0 ? nullptr : device::moveOut(instance, tensor, *allocator);
  return finish(instance);
}

void countGpuWork(Instance *instance, QuenchGpuCounts *counts) {
  *counts = device::countsOf(instance);
}

const QuenchTransfer *transfer(int64_t index) {
  return index >= 0 && index < quench_model.transferCount ? quench_model.transfers + index
                                                          : nullptr;
}

} // namespace
} // namespace quench::runtime

extern "C" __attribute__((visibility("default"))) const QuenchApi *quench_api() {
  using namespace quench::runtime;
  static constexpr QuenchApi api = {QUENCH_API_VERSION,
                                    method,
                                    create,
                                    destroy,
                                    call,
                                    error,
                                    resetState,
                                    makeTensor,
                                    makeString,
                                    makeContainer,
                                    release,
                                    describe,
                                    string,
                                    items,
                                    lend<Side::Host>,
                                    endLoan,
                                    save,
                                    load,
                                    memoryInUse,
                                    seed,
                                    observe,
                                    QUENCH_FORMAT,
                                    device::kTarget,
                                    unusable,
                                    createWith,
                                    setStream,
                                    makeTensorOn,
                                    lend<Side::Device>,
                                    transfer,
                                    watch,
                                    releaseMemory,
                                    keepMemory,
                                    hasState,
                                    base,
                                    wasWritten,
                                    changeKept<moveTensor>,
                                    changeKept<replaceTensor>,
                                    usesStorages,
                                    setStorage,
                                    takeChanges,
                                    attribute,
                                    attributeNames,
                                    fields,
                                    extraFiles,
                                    usesAutograd,
                                    giveAutograd,
                                    moveToAllocator,
                                    countGpuWork};
  return &api;
}
