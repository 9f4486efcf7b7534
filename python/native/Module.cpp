// quench._native: loads compiled models and calls them. It needs neither torch nor the compiler.
#include "python/native/Session.h"
#include "python/native/Values.h"
#include "quench/load.hpp"

#include <nanobind/stl/string.h>

#include <cstring>

namespace quench::python {
namespace {

/// Whether the type may have an object, as in `Box{n:int}`, or an enum, as in `Mode(ON,OFF)`.
bool hasClasses(const char *type) {
  for (const char *next = type; (next = std::strpbrk(next, "({")); ++next)
    if (next != type && !std::strchr("[,:", next[-1]))
      return true;
  return false;
}

/// A whole model that only another machine can run.
struct OtherProcessorError : RunError {
  using RunError::RunError;
};

struct LoadedLibrary {
  explicit LoadedLibrary(const std::string &path) {
    std::string problem;
    LoadFailure cause{};
    if ((api = loadModel(path, problem, /*toRun=*/true, &cause)))
      return;
    if (cause == LoadFailure::OtherProcessor)
      throw OtherProcessorError(problem);
    throw RunError(problem);
  }

  nb::list methods() const {
    nb::list all;
    for (int64_t index = 0; const QuenchMethod *method = api->method(index); ++index) {
      nb::dict parameters;
      for (int64_t i = 0; i < method->parameter_count; ++i)
        parameters[method->parameters[i].name] = method->parameters[i].type;
      all.append(nb::make_tuple(method->name, parameters));
    }
    return all;
  }

  Library api;
};

class Instance {
public:
  Instance(const LoadedLibrary &library, int32_t threads)
      : api(library.api), session(api, threads) {}

  nb::object call(int64_t index, const nb::tuple &positional, const nb::dict &keywords) {
    std::unique_lock lock = acquireState();
    const QuenchMethod &method = *api->method(index);
    std::vector<nb::handle> objects(positional.begin(), positional.end());
    for (auto [name, object] : keywords)
      place(method, nb::cast<std::string>(name), object, objects);

    Call values(api, session->instance, session->torchArguments);
    values.holdKeptArguments();
    std::vector<QuenchValue> arguments;
    for (nb::handle object : objects) {
      int64_t number = std::ssize(arguments);
      values.takesObjects =
          number < method.parameter_count && hasClasses(method.parameters[number].type);
      try {
        arguments.push_back(object ? values.fromPython(object) : QuenchValue{QUENCH_DEFAULT});
      } catch (const RunError &error) {
        std::string name = number < method.parameter_count ? method.parameters[number].name
                                                           : std::to_string(number);
        throw RunError("argument '" + name + "' of " + method.name + ": " + error.what());
      }
    }
    values.describeAutograd();
    QuenchValue result;
    int status = 0;
    {
      session->cancellation.begin();
      nb::gil_scoped_release others;
      watch(Cancellation::isDue);
      status =
          api->call(session->instance, index, arguments.data(), std::ssize(arguments), &result);
      watch(nullptr); // The other functions keep the GIL, and are short.
    }
    if (status == 0)
      values.hold(status, result);
    std::string error = status == 0 ? "" : api->error(session->instance);
    session->torchArguments.reportWrites();
    values.reportChanges();
    session->cancellation.rethrowInterrupt();
    if (status != 0)
      throw RunError(error);
    return values.toPython(result);
  }

  template <auto QuenchApi::*Function>
  nb::object read(const std::string &path) {
    std::unique_lock lock = acquireToRead();
    Call values(api, session->instance, session->torchArguments);
    session->torchArguments.follow();
    values.isSaved = true;
    QuenchValue value;
    return values.toPython(
        values.hold((*api.*Function)(session->instance, path.c_str(), &value), value));
  }

  nb::dict extraFiles() {
    std::unique_lock lock = acquireToRead();
    Call values(api, session->instance, session->torchArguments);
    QuenchValue all;
    int64_t count = 0, length = 0;
    const QuenchValue *items =
        api->items(values.hold(api->extra_files(session->instance, &all), all), &count);
    auto bytesOf = [&](QuenchValue string) {
      const char *bytes = api->string(string, &length);
      return nb::bytes(bytes, length);
    };
    nb::dict files;
    for (int64_t i = 0; i < count; i += 2)
      files[bytesOf(items[i]).attr("decode")("utf-8", "replace")] = bytesOf(items[i + 1]);
    return files;
  }

  void cancel() { session->cancellation.request(); }

  void reset() {
    std::unique_lock lock = session->acquire();
    replaceState(api->reset_state(session->instance));
  }

  nb::bytes save() {
    std::unique_lock lock = acquireState();
    Call values(api, session->instance, session->torchArguments);
    session->torchArguments.follow();
    QuenchValue saved;
    int64_t count = 0;
    const char *bytes =
        api->string(values.hold(api->save_state(session->instance, &saved), saved), &count);
    return nb::bytes(bytes, count);
  }

  void load(const nb::bytes &saved) {
    std::unique_lock lock = session->acquire();
    session->wasSeededOrLoaded = true;
    replaceState(
        api->load_state(session->instance, saved.c_str(), static_cast<int64_t>(saved.size())));
  }

  void seed(uint64_t number) {
    std::unique_lock lock = session->acquire();
    session->wasSeededOrLoaded = true;
    api->seed(session->instance, number);
  }

  int64_t memoryInUse() {
    std::unique_lock lock = session->acquire();
    return api->memory_in_use(session->instance);
  }

  void releaseMemory() {
    if (api->version < 5)
      throw RunError("the model is too old to release its memory; compile it again");
    std::unique_lock lock = session->acquire();
    api->release_memory(session->instance);
  }

private:
  void check(int status) const {
    if (status != 0)
      throw RunError(api->error(session->instance));
  }

  std::unique_lock<std::timed_mutex> acquireState() {
    std::unique_lock lock = session->acquire();
    if (session->hasLostState)
      throw RunError("the state was lost, as the process was forked during another thread's call; "
                     "reset or load it");
    return lock;
  }

  std::unique_lock<std::timed_mutex> acquireToRead() {
    if (api->version < 6)
      throw RunError("the model is too old to be read from; compile it again");
    return acquireState();
  }

  void replaceState(int status) {
    session->torchArguments.settle();
    check(status);
    session->hasLostState = false;
  }

  void watch(int (*isCancelled)(void *)) {
    api->watch(session->instance, isCancelled, &session->cancellation);
  }

  static void place(const QuenchMethod &method, const std::string &name, nb::handle object,
                    std::vector<nb::handle> &objects) {
    for (int64_t i = 0; i < method.parameter_count; ++i)
      if (name == method.parameters[i].name) {
        objects.resize(std::max<size_t>(objects.size(), i + 1));
        if (std::exchange(objects[i], object))
          throw RunError("argument '" + name + "' of " + method.name + " is given twice");
        return;
      }
    throw RunError(std::string(method.name) + " has no argument '" + name + "'");
  }

  Library api;
  ForkSafeSession session;
};

} // namespace
} // namespace quench::python

NB_MODULE(_native, module) {
  using namespace quench::python;
  nb::set_leak_warnings(false); // A model that is still alive at exit is no leak.
  module.attr("__version__") = QUENCH_VERSION;
  nb::exception<RunError> runError(module, "RunError", PyExc_RuntimeError);
  runError.attr("__module__") = "quench";
  nb::exception<OtherProcessorError> otherProcessor(module, "OtherProcessorError", runError);
  nb::class_<LoadedLibrary>(module, "Library")
      .def(nb::init<const std::string &>())
      .def("methods", &LoadedLibrary::methods);
  nb::class_<Instance>(module, "Instance")
      .def(nb::init<const LoadedLibrary &, int32_t>())
      .def("call", &Instance::call)
      .def("attribute", &Instance::read<&QuenchApi::attribute>)
      .def("attribute_names", &Instance::read<&QuenchApi::attribute_names>)
      .def("extra_files", &Instance::extraFiles)
      .def("cancel", &Instance::cancel)
      .def("reset", &Instance::reset)
      .def("save", &Instance::save)
      .def("load", &Instance::load)
      .def("seed", &Instance::seed)
      .def("memory_in_use", &Instance::memoryInUse)
      .def("release_memory", &Instance::releaseMemory);
  ForkSafeSession::registerHooks();
}
