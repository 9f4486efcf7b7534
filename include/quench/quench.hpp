// A header-only C++17 wrapper of quench.h. docs/reference/c-api.md has a worked example.
#pragma once

#include "quench/load.hpp"
#include "quench/quench.h"

#include <atomic>
#include <complex>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace quench {

/// The model raised, an argument does not fit, memory ran out, a call was cancelled, or a file is
/// bad.
struct Error : std::runtime_error {
  using runtime_error::runtime_error;
};

template <typename T>
constexpr QuenchDType dtypeOf() {
  using U = std::remove_const_t<T>;
  // clang-format off
  if constexpr (std::is_same_v<U, float>) return QUENCH_F32;
  else if constexpr (std::is_same_v<U, double>) return QUENCH_F64;
  else if constexpr (std::is_same_v<U, bool>) return QUENCH_B8;
  else if constexpr (std::is_same_v<U, uint8_t>) return QUENCH_U8;
  else if constexpr (std::is_same_v<U, std::complex<float>>) return QUENCH_C64;
  else if constexpr (std::is_same_v<U, std::complex<double>>) return QUENCH_C128;
  // clang-format on
  else {
    static_assert(std::is_integral_v<U> && std::is_signed_v<U>, "no dtype has this element");
    return sizeof(U) == 1   ? QUENCH_I8
           : sizeof(U) == 2 ? QUENCH_I16
           : sizeof(U) == 4 ? QUENCH_I32
                            : QUENCH_I64;
  }
}

/// Describes elements that it does not own, as torch::from_blob does. The model may write to them,
/// and may keep them in its state.
struct Tensor : QuenchTensor {
  explicit Tensor(const QuenchTensor &description) : QuenchTensor(description) {}

  /// Row-major.
  template <typename T>
  Tensor(T *elements, std::initializer_list<int64_t> shape)
      : QuenchTensor{const_cast<std::remove_const_t<T> *>(elements),
                     dtypeOf<T>(),
                     static_cast<int32_t>(shape.size()),
                     {},
                     {}} {
    if (shape.size() > QUENCH_MAX_RANK)
      throw Error("a tensor has too many dimensions");
    for (int64_t d = rank, stride = 1; d-- > 0; stride *= sizes[d]) {
      sizes[d] = shape.begin()[d];
      strides[d] = stride;
    }
  }

  int64_t count() const {
    int64_t all = 1;
    for (int32_t d = 0; d < rank; ++d)
      all *= sizes[d];
    return all;
  }

  /// The element at these indices, whatever the strides.
  template <typename T, typename... Indices>
  const T &at(Indices... indices) const {
    if (sizeof...(indices) != static_cast<size_t>(rank))
      throw Error("the tensor has rank " + std::to_string(rank));
    int64_t place = 0, d = 0;
    for (int64_t index : std::initializer_list<int64_t>{static_cast<int64_t>(indices)...}) {
      if (index < 0 || index >= sizes[d])
        throw Error("index " + std::to_string(index) + " is out of range");
      place += index * strides[d++];
    }
    return elements<T>()[place];
  }

  /// Writes all elements in row-major order.
  template <typename T>
  void copyTo(T *target) const {
    const T *source = elements<T>();
    for (int64_t i = 0, all = count(); i < all; ++i) {
      int64_t place = 0;
      for (int64_t d = rank, rest = i; d-- > 0; rest /= sizes[d])
        place += rest % sizes[d] * strides[d];
      target[i] = source[place];
    }
  }

  template <typename T>
  std::vector<T> toVector() const {
    if constexpr (std::is_same_v<T, bool>) { // Such a vector has no array of elements.
      auto all = std::make_unique<bool[]>(count());
      copyTo(all.get());
      return {all.get(), all.get() + count()};
    } else {
      std::vector<T> all(count());
      copyTo(all.data());
      return all;
    }
  }

private:
  template <typename T>
  const T *elements() const {
    if (dtype != dtypeOf<T>())
      throw Error("the tensor has another dtype");
    return static_cast<const T *>(data);
  }
};

/// A result or a part of one, valid while the Value that it came from lives.
class View {
public:
  View(const QuenchApi *api, QuenchValue value) : api(api), value(value) {}

  QuenchKind kind() const { return static_cast<QuenchKind>(value.kind); }
  QuenchValue raw() const { return value; }
  bool isNone() const { return value.kind == QUENCH_NONE; }

  /// These throw if the value is of another kind.
  bool toBool() const { return as(QUENCH_BOOL, "a bool").as.integer != 0; }
  int64_t toInt() const { return as(QUENCH_INT, "an int").as.integer; }
  double toDouble() const { return as(QUENCH_FLOAT, "a float").as.real; }
  std::string_view toString() const {
    int64_t bytes = 0;
    const char *first = api->string(as(QUENCH_STRING, "a string"), &bytes);
    return {first, static_cast<size_t>(bytes)};
  }
  Tensor toTensor() const {
    QuenchTensor description;
    api->tensor(as(QUENCH_TENSOR, "a tensor"), &description);
    return Tensor(description);
  }

  /// Of a list or a tuple. A dictionary has its keys and values in turn.
  size_t size() const { return items().second; }
  View operator[](size_t index) const {
    if (index >= size())
      throw Error("index " + std::to_string(index) + " is out of range");
    return {api, items().first[index]};
  }
  /// What a dictionary holds under this key.
  View at(std::string_view key) const {
    as(QUENCH_DICT, "a dictionary");
    for (size_t i = 0; i < size(); i += 2)
      if ((*this)[i].kind() == QUENCH_STRING && (*this)[i].toString() == key)
        return (*this)[i + 1];
    throw Error("the dictionary has no key '" + std::string(key) + "'");
  }

protected:
  const QuenchApi *api;
  QuenchValue value;

private:
  QuenchValue as(QuenchKind wanted, const char *name) const {
    return value.kind == wanted ? value : throw Error(std::string("the value is not ") + name);
  }
  std::pair<const QuenchValue *, size_t> items() const {
    int64_t count = 0;
    const QuenchValue *first =
        api->items(value.kind > QUENCH_LIST ? value : as(QUENCH_LIST, "a container"), &count);
    return {first, static_cast<size_t>(count)};
  }
};

/// Owns a value, and keeps its instance alive. Use and destroy it as you do that: on one thread at
/// a time.
class Value : public View {
public:
  Value(Value &&other) noexcept : View(other), instance(std::move(other.instance)) {}
  Value &operator=(Value &&other) noexcept {
    std::swap<View>(*this, other);
    instance.swap(other.instance);
    return *this;
  }
  ~Value() {
    if (instance)
      api->release(instance.get(), value);
  }

private:
  friend class Instance;
  Value(const QuenchApi *api, QuenchValue value, std::shared_ptr<QuenchInstance> instance)
      : View(api, value), instance(std::move(instance)) {}

  std::shared_ptr<QuenchInstance> instance;
};

/// Code and weights, which any number of threads may share.
class Model {
public:
  /// One that is linked into the program, as in `Model(vad_api())`.
  explicit Model(const QuenchApi *table) : api(table, [](const QuenchApi *) {}) {
    if (std::string problem = detail::problemWithTable(*api); !problem.empty())
      throw Error("the model " + problem);
    if (const char *problem = api->unusable())
      throw Error(problem);
  }

  /// A shared library, as the file is at present. Loading it runs its code.
  explicit Model(const std::string &path) {
    std::string problem;
    if (api = loadModel(path, problem); !api)
      throw Error(problem);
  }

private:
  friend class Instance;
  std::shared_ptr<const QuenchApi> api;
};

/// A model's state, memory and threads. Give each thread its own.
class Instance {
public:
  /// With 0 threads, uses every core, up to the CPU quota.
  explicit Instance(const Model &model, int32_t threads = 1) : api(model.api.get()) {
    own(model, api->create(threads));
  }
  Instance(const Model &model, QuenchOptions options) : api(model.api.get()) {
    options.size = sizeof options;
    own(model, api->create_with(&options));
  }
  Instance(Instance &&) = default;
  Instance &operator=(Instance &&) = default;

  /// An argument is a number, a bool, a string, nullptr for None, a Tensor, a Value or a View. A
  /// call that succeeds allocates nothing of its own.
  template <typename... Arguments>
  Value call(std::string_view method, const Arguments &...arguments) {
    int64_t index = numberOf(method);
    if (index < 0)
      throw Error("no method '" + std::string(method) + "' was compiled");
    return gather(
        [&](const QuenchValue *values, QuenchValue *result) {
          return api->call(raw(), index, values, sizeof...(arguments), result);
        },
        convert(arguments)...);
  }
  /// Runs `forward`, between the module's hooks if it has any.
  template <typename... Arguments>
  Value operator()(const Arguments &...arguments) {
    return call(numberOf("__call__") < 0 ? "forward" : "__call__", arguments...);
  }

  template <typename... Items>
  Value list(const Items &...items) {
    return container(QUENCH_LIST, items...);
  }
  template <typename... Items>
  Value tuple(const Items &...items) {
    return container(QUENCH_TUPLE, items...);
  }
  /// Takes keys and values in turn.
  template <typename... Items>
  Value dict(const Items &...items) {
    return container(QUENCH_DICT, items...);
  }

  /// A list whose length only the run knows.
  template <typename Item>
  Value list(const std::vector<Item> &items) {
    std::vector<Value> held;
    std::vector<QuenchValue> values;
    for (const Item &item : items)
      values.push_back(held.emplace_back(convert(item)).raw());
    return made([&](QuenchValue *result) {
      return api->make_container(raw(), QUENCH_LIST, values.data(),
                                 static_cast<int64_t>(values.size()), result);
    });
  }

  /// The present value of an attribute, by a path such as "encoder.chunk_size".
  Value attribute(const std::string &path) {
    return read([&](QuenchValue *value) { return api->attribute(raw(), path.c_str(), value); });
  }
  /// A dictionary with the fields of an object, or the "name" and the "value" of an enum's member.
  Value fields(const View &object) {
    return read([&](QuenchValue *all) { return api->fields(raw(), object.raw(), all); });
  }
  /// A dictionary from the names of the archive's extra files to their bytes.
  Value extraFiles() {
    return read([&](QuenchValue *all) { return api->extra_files(raw(), all); });
  }

  void reset() { check(api->reset_state(raw())); }
  std::string saveState() {
    return std::string(
        made([&](QuenchValue *bytes) { return api->save_state(raw(), bytes); }).toString());
  }
  void loadState(std::string_view bytes) {
    check(api->load_state(raw(), bytes.data(), static_cast<int64_t>(bytes.size())));
  }
  void seed(uint64_t number) { api->seed(raw(), number); }

  /// Gives back the memory that the instance has kept for later calls, which are then not warm.
  void releaseMemory() {
    if (api->version < 5)
      throw Error("the model is too old to release its memory; compile it again");
    api->release_memory(raw());
  }

  /// While another thread or a signal handler has set the flag, a long call ends with an Error. The
  /// flag must outlive the instance's calls.
  void watch(std::atomic<bool> &isCancelled) {
    api->watch(
        raw(), [](void *flag) -> int { return *static_cast<std::atomic<bool> *>(flag); },
        &isCancelled);
  }

  /// For the functions of quench.h, and those of a model's own header.
  QuenchInstance *raw() const { return instance.get(); }

private:
  void own(const Model &model, QuenchInstance *created) {
    if (!created)
      throw Error("out of memory");
    instance.reset(created, [table = model.api](QuenchInstance *old) { table->destroy(old); });
  }

  int64_t numberOf(std::string_view method) const {
    for (int64_t index = 0; api->method(index); ++index)
      if (api->method(index)->name == method)
        return index;
    return -1;
  }

  void check(int status) const {
    if (status != 0)
      throw Error(api->error(raw()));
  }

  template <typename Make>
  Value made(const Make &make) {
    QuenchValue value;
    check(make(&value));
    return {api, value, instance};
  }

  template <typename Make>
  Value read(const Make &make) {
    if (api->version < 6)
      throw Error("the model is too old to be read from; compile it again");
    return made(make);
  }

  template <typename Make, typename... Values>
  Value gather(const Make &make, const Values &...values) {
    QuenchValue all[] = {values.raw()..., QuenchValue{}};
    return made([&](QuenchValue *result) { return make(all, result); });
  }

  template <typename... Items>
  Value container(QuenchKind kind, const Items &...items) {
    return gather(
        [&](const QuenchValue *values, QuenchValue *result) {
          return api->make_container(raw(), kind, values, sizeof...(items), result);
        },
        convert(items)...);
  }

  template <typename T>
  Value convert(const T &argument) {
    QuenchValue value{};
    if constexpr (std::is_base_of_v<View, T>) {
      value = argument.raw();
    } else if constexpr (std::is_base_of_v<QuenchTensor, T>) {
      return made([&](QuenchValue *result) {
        return api->make_tensor(raw(), &argument, nullptr, nullptr, result);
      });
    } else if constexpr (std::is_integral_v<T>) {
      value.kind = std::is_same_v<T, bool> ? QUENCH_BOOL : QUENCH_INT;
      value.as.integer = static_cast<int64_t>(argument);
    } else if constexpr (std::is_floating_point_v<T>) {
      value.kind = QUENCH_FLOAT;
      value.as.real = argument;
    } else if constexpr (!std::is_null_pointer_v<T>) {
      std::string_view text = argument;
      return made([&](QuenchValue *result) {
        return api->make_string(raw(), text.data(), static_cast<int64_t>(text.size()), result);
      });
    }
    return {api, value, nullptr};
  }

  const QuenchApi *api;
  std::shared_ptr<QuenchInstance> instance;
};

} // namespace quench
