// An instance of a compiled model, with the values that have been made for one call of it.
#pragma once

#include "quench/quench.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace quench {

class Invocation {
public:
  Invocation(const QuenchApi &api, QuenchInstance *instance) : api(api), instance(instance) {}
  Invocation(const Invocation &) = delete;
  Invocation &operator=(const Invocation &) = delete;
  ~Invocation() {
    for (QuenchValue value : held)
      api.release(instance, value);
    api.destroy(instance);
  }

  /// Calls a function of the interface that takes the instance first and gives a value last.
  template <typename Function, typename... Arguments>
  llvm::Expected<QuenchValue> make(Function QuenchApi::*function, Arguments... arguments) {
    QuenchValue value;
    if ((api.*function)(instance, arguments..., &value) != 0)
      return llvm::createStringError(api.error(instance));
    return held.emplace_back(value);
  }

  /// The same value, with the dictionary of its fields in the place of each object and enum member.
  llvm::Expected<QuenchValue> withFields(QuenchValue value) {
    if ((value.kind == QUENCH_MODULE || value.kind == QUENCH_OBJECT) && api.version >= 6)
      if (llvm::Error error = make(&QuenchApi::fields, value).moveInto(value))
        return error;
    if (value.kind < QUENCH_LIST || value.kind > QUENCH_DICT)
      return value;
    std::vector<QuenchValue> all;
    for (QuenchValue item : items(value))
      if (llvm::Error error = withFields(item).moveInto(all.emplace_back()))
        return error;
    return make(&QuenchApi::make_container, value.kind, all.data(), std::ssize(all));
  }

  llvm::ArrayRef<QuenchValue> items(QuenchValue container) const {
    int64_t count = 0;
    const QuenchValue *first = api.items(container, &count);
    return {first, static_cast<size_t>(count)};
  }

  llvm::StringRef string(QuenchValue value) const {
    int64_t bytes = 0;
    const char *first = api.string(value, &bytes);
    return {first, static_cast<size_t>(bytes)};
  }

  QuenchTensor tensor(QuenchValue value) const {
    QuenchTensor result;
    api.tensor(value, &result);
    return result;
  }

  const QuenchApi &api;
  QuenchInstance *const instance;

private:
  std::vector<QuenchValue> held;
};

} // namespace quench
