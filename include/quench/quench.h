/* The C interface of a compiled model. docs/reference/c-api.md has a worked example.
 *
 * A compiled model exports one function, which returns a table: `quench_api` from a shared library,
 * and NAME_api from a static one. Later versions only append to the table, so a program keeps
 * working with models that a newer Quench has compiled. */
#ifndef QUENCH_QUENCH_H
#define QUENCH_QUENCH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define QUENCH_API_VERSION 7
/* Rises only if a file can no longer be used as the earlier ones are. Refuse a higher one. */
#define QUENCH_FORMAT 1
#define QUENCH_MAX_RANK 16
/* In the dictionary that stands for an object, the key of its class's name. */
#define QUENCH_CLASS_KEY "__class__"

/* The numbers are those of PyTorch's ScalarType. */
typedef enum QuenchDType {
  QUENCH_U8 = 0,
  QUENCH_I8 = 1,
  QUENCH_I16 = 2,
  QUENCH_I32 = 3,
  QUENCH_I64 = 4,
  QUENCH_F16 = 5,
  QUENCH_F32 = 6,
  QUENCH_F64 = 7,
  QUENCH_C64 = 9,
  QUENCH_C128 = 10,
  QUENCH_B8 = 11, /* bool, one byte each */
  QUENCH_BF16 = 15
} QuenchDType;

typedef enum QuenchKind {
  QUENCH_NONE = 0,
  QUENCH_BOOL = 1,
  QUENCH_INT = 2,
  QUENCH_FLOAT = 3,
  QUENCH_DEFAULT = 4, /* As an argument: use the parameter's default value. */
  QUENCH_DEVICE = 5,
  QUENCH_MODULE = 6, /* An enum's member, or an object that was saved with the model. */
  /* The kinds from here on are counted references. */
  QUENCH_TENSOR = 8,
  QUENCH_STRING = 9,
  QUENCH_LIST = 10,
  QUENCH_TUPLE = 11,
  QUENCH_DICT = 12,
  QUENCH_OBJECT = 13,
  QUENCH_COMPLEX = 14 /* A container of two floats. */
} QuenchKind;

/* Numbers are written directly, with `detail` 0. References come from the functions below and
 * belong to the instance that made them. */
typedef struct QuenchValue {
  int32_t kind;
  int32_t detail;
  union {
    int64_t integer; /* Also a bool, as 0 or 1. */
    double real;
    void *reference;
  } as;
} QuenchValue;

/* Strides count elements. */
typedef struct QuenchTensor {
  void *data;
  int32_t dtype;
  int32_t rank;
  int64_t sizes[QUENCH_MAX_RANK];
  int64_t strides[QUENCH_MAX_RANK];
} QuenchTensor;

typedef struct QuenchParameter {
  const char *name;
  const char *type; /* As `--input` spells it. */
  int64_t has_default;
} QuenchParameter;

typedef struct QuenchMethod {
  const char *name;
  const QuenchParameter *parameters;
  int64_t parameter_count;
} QuenchMethod;

/* One run of a kernel. It counts floating-point operations if it is a matmul, and else bytes. */
typedef struct QuenchLaunch {
  const char *where; /* The model's source lines, as in an error. */
  int64_t operations;
  int64_t bytes;
  int64_t nanoseconds;
} QuenchLaunch;

/* Set `size` to sizeof(QuenchOptions), and leave at zero what you do not need. */
typedef struct QuenchOptions {
  uint32_t size;
  int32_t threads; /* As for `create`. With a pool of your own, the most tasks at once. */

  /* The source of all the instance's memory, aligned to 16 bytes; null means that there is none.
   * The instance keeps what it frees for its later calls. Give both functions or neither. */
  void *(*allocate)(void *allocator, size_t bytes);
  void (*deallocate)(void *allocator, void *memory);
  void *allocator;

  /* Runs task(argument, i) for each i below `count`, in any order and on any threads, and returns
   * when all are done. The instance then starts no threads. */
  void (*parallel)(void *pool, void (*task)(void *argument, int64_t i), void *argument,
                   int64_t count);
  void *pool;
} QuenchOptions;

/* A place where a GPU model's host program reads or writes a tensor's elements. */
typedef struct QuenchTransfer {
  const char *where; /* The model's source lines, as in an error. */
  int64_t is_loop;   /* Then the work is done on the host. Otherwise it passes single values. */
} QuenchTransfer;

/* The caller's source of memory on the GPU. */
typedef struct QuenchDeviceAllocator {
  /* Writes an address that is aligned to 16 bytes, and can be used in the stream's order. Gives
   * whatever stands for that memory, or null without any. */
  void *(*allocate)(void *allocator, size_t bytes, void **address);
  /* As the `done` of make_device_tensor. */
  void (*deallocate)(void *owner);
  void *allocator;
} QuenchDeviceAllocator;

/* What an instance has asked of its GPU so far. */
typedef struct QuenchGpuCounts {
  int64_t launches; /* Of kernels, also within graphs. */
  int64_t waits;    /* Of the host for the GPU. */
  int64_t copies;
} QuenchGpuCounts;

/* An instance holds a model's state, memory and threads. One thread may use it at a time, and
 * different instances run concurrently. */
typedef struct QuenchInstance QuenchInstance;
typedef struct QuenchLoan QuenchLoan;

/* Functions that return int give 0 on success; otherwise `error` tells why. They only borrow the
 * values that they are given, and the caller must `release` each value that they write. */
typedef struct QuenchApi {
  uint32_t version; /* At least 4. */

  /* Returns null past the last method. */
  const QuenchMethod *(*method)(int64_t index);

  /* With 0 threads, uses every core that the process may run on, up to its CPU quota. Returns null
   * without memory. */
  QuenchInstance *(*create)(int32_t threads);
  void (*destroy)(QuenchInstance *instance);

  /* Arguments that are left off the end take their defaults. */
  int (*call)(QuenchInstance *instance, int64_t method, const QuenchValue *arguments, int64_t count,
              QuenchValue *result);
  const char *(*error)(QuenchInstance *instance);
  int (*reset_state)(QuenchInstance *instance);

  /* Wraps the caller's memory with no copy. `done`, if not null, is called once: when the model
   * has let go of the memory, or at once on failure. Until then the memory must stay where it is,
   * also after the call: the model may keep the tensor. See move_tensor. */
  int (*make_tensor)(QuenchInstance *instance, const QuenchTensor *tensor,
                     void (*done)(void *context), void *context, QuenchValue *result);
  int (*make_string)(QuenchInstance *instance, const char *utf8, int64_t bytes,
                     QuenchValue *result);
  /* Makes a list, a tuple, a complex number, or a dictionary from keys and values in turn. */
  int (*make_container)(QuenchInstance *instance, int32_t kind, const QuenchValue *items,
                        int64_t count, QuenchValue *result);
  void (*release)(QuenchInstance *instance, QuenchValue value);

  /* These three give borrowed contents, valid while the value is held and unchanged. A tensor that
   * they describe may be a weight, which is read-only. */
  void (*tensor)(QuenchValue value, QuenchTensor *tensor);
  const char *(*string)(QuenchValue value, int64_t *bytes);
  const QuenchValue *(*items)(QuenchValue container, int64_t *count);

  /* Lends out a tensor's memory, writable: a weight is copied. The loan may outlive the instance
   * and may be ended from any thread. Returns null without memory. */
  QuenchLoan *(*lend)(QuenchInstance *instance, QuenchValue value, QuenchTensor *tensor);
  void (*end_loan)(QuenchLoan *loan);

  /* The state is saved as a string of bytes. If loading fails, the state stays as it was. */
  int (*save_state)(QuenchInstance *instance, QuenchValue *bytes);
  int (*load_state)(QuenchInstance *instance, const char *bytes, int64_t count);

  /* The bytes that the state and all unreleased values take, without the weights. */
  int64_t (*memory_in_use)(QuenchInstance *instance);

  /* Restarts the instance's random numbers. */
  void (*seed)(QuenchInstance *instance, uint64_t seed);
  /* Has each later run of a kernel timed and reported, until the observer is set to null. On a
   * GPU the reports come in batches, all before the call returns. */
  void (*observe)(QuenchInstance *instance,
                  void (*observer)(void *context, const QuenchLaunch *launch), void *context);

  uint32_t format;
  const char *target; /* As `--target` spells it. */
  /* Null if this processor can run the model. Otherwise says why not, and so does every call. */
  const char *(*unusable)(void);
  QuenchInstance *(*create_with)(const QuenchOptions *options);

  /* These four are for GPU models, and fail or do nothing in others. */

  /* The CUstream for all later work, which must outlive its use. At first it is the null stream.
   * If that is being captured, so are the calls; the instance must then outlive the graph. */
  void (*set_stream)(QuenchInstance *instance, void *stream);
  /* As make_tensor, for the memory of the GPU with this ordinal. A call with such an argument does
   * not wait for its results: take them with lend_device, and use them in the stream's order.
   * `done` may come while kernels on that stream still use the memory. In the same way, the
   * instance reuses a result's memory in that order as soon as its loan has ended. */
  int (*make_device_tensor)(QuenchInstance *instance, const QuenchTensor *tensor, int32_t device,
                            void (*done)(void *context), void *context, QuenchValue *result);
  QuenchLoan *(*lend_device)(QuenchInstance *instance, QuenchValue value, QuenchTensor *tensor);
  /* Returns null past the last. */
  const QuenchTransfer *(*transfer)(int64_t index);

  /* Has each later call ask `is_cancelled` on the caller's thread, about once a millisecond,
   * between kernels and in loops. Any answer but 0 ends the call with an error. It must not use the
   * instance. Null stops the asking. */
  void (*watch)(QuenchInstance *instance, int (*is_cancelled)(void *context), void *context);

  /* From version 5. */

  /* Gives the memory that the instance has kept for later calls back to its source. */
  void (*release_memory)(QuenchInstance *instance);
  /* Unless `keeps` is set, the instance does that by itself after a run of calls that need far less
   * than it holds. At first it is set if one thread was asked for, or an allocator was given. */
  void (*keep_memory)(QuenchInstance *instance, int keeps);

  /* Gives 0 only if no call leaves anything behind for the next, but for the random generator. */
  int (*has_state)(void);

  /* The tensor, borrowed, that owns the memory which this one views. For the caller's memory, that
   * is the one from make_tensor. */
  QuenchValue (*base)(QuenchValue tensor);
  /* Whether the model has written to the memory of a tensor from make_tensor since the last time
   * that this was asked. */
  int (*was_written)(QuenchValue tensor);

  /* These two are for an argument that the state has kept. Both tensors are from make_tensor.
   * `from` may have been released, as long as its `done` has not come, and its memory may be gone.
   * Values that the caller holds are not changed. */

  /* The memory has moved: `to` has the same dtype, sizes and strides, and takes the place of `from`
   * in the state, also under each view of it. */
  int (*move_tensor)(QuenchInstance *instance, QuenchValue from, QuenchValue to);
  /* `to` takes the place of `from` in the state, but views of `from` stay. Fails, and changes
   * nothing, if the model was not compiled to keep a tensor of that type there. */
  int (*replace_tensor)(QuenchInstance *instance, QuenchValue from, QuenchValue to);

  /* From version 6. */

  /* Gives 0 unless the model looks at storages, as `as_strided` does, or changes a tensor's sizes
   * or strides in place. Otherwise the next two can be left out. */
  int (*uses_storages)(void);
  /* At first, the storage of a tensor from make_tensor starts at its first element, and `resize_`
   * may move the tensor to a larger one, in the instance's memory. */
  void (*set_storage)(QuenchValue tensor, int64_t bytes_before, int may_grow);
  /* Gives None, or a list with each tensor from make_tensor whose sizes, strides or storage the
   * last call has changed, followed by what it has become. Release it. A list that is not taken
   * holds them until the next call. */
  QuenchValue (*take_changes)(QuenchInstance *instance);

  /* The present value of an attribute or a constant, by a path such as "encoder.chunk_size". */
  int (*attribute)(QuenchInstance *instance, const char *path, QuenchValue *result);
  /* A list of the names in the module at this path, which is "" for the outermost. Gives None for
   * an attribute that is no module. */
  int (*attribute_names)(QuenchInstance *instance, const char *path, QuenchValue *names);
  /* A dictionary with the class and the fields of a QUENCH_OBJECT or QUENCH_MODULE. Those of an
   * enum's member are "name" and "value". As an argument, such a dictionary stands for an object,
   * also without its class, and a string for the member of that name. */
  int (*fields)(QuenchInstance *instance, QuenchValue object, QuenchValue *dictionary);
  /* A dictionary from the names of the archive's extra files to strings, which hold any bytes. */
  int (*extra_files)(QuenchInstance *instance, QuenchValue *dictionary);

  /* Gives 0 unless the model looks at an argument's `requires_grad` or `.grad`, or sets them. */
  int (*uses_autograd)(void);
  /* For the next call, a dictionary from tensors among its arguments to lists of two items: the
   * `.grad` or None, and a state. That is 0 without `requires_grad`, 1 for a leaf with it, 2 for a
   * tensor that is no leaf, and 3 for one that was computed from another argument. The call updates
   * the lists. A tensor that is left out has state 0, or 1 if the method needs it to. */
  int (*set_autograd)(QuenchInstance *instance, QuenchValue records);

  /* From version 7. */

  /* Moves a tensor on the GPU, with all that shares its memory, into the allocator's, which can
   * track its use on other streams. Writes what `allocate` has given for it, now or earlier. Writes
   * null if it stays: if it is a weight, is empty, or the caller already has its address. */
  int (*move_to_allocator)(QuenchInstance *instance, QuenchValue tensor,
                           const QuenchDeviceAllocator *allocator, void **owner);
  void (*count_gpu_work)(QuenchInstance *instance, QuenchGpuCounts *counts);
} QuenchApi;

const QuenchApi *quench_api(void);

#ifdef __cplusplus
}
#endif

#endif
