#include "tools/quench/GpuWork.h"

#include "lib/Support/Files.h"
#include "quench/load.hpp"
#include "tools/quench/ArgumentTypes.h"
#include "tools/quench/Literals.h"
#include "tools/quench/Run.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace quench {

/// Adds the way out to a call's error, if the model cannot start a GPU.
static Error withAdvice(Error error, Invocation &model) {
  QuenchTensor empty{.dtype = QUENCH_U8, .rank = 1}; // Taking it starts the GPU, and no more.
  if (!errorToBool(
          model.make(&QuenchApi::make_device_tensor, &empty, /*device=*/0, nullptr, nullptr)
              .takeError()))
    return error;
  return createStringError(toString(std::move(error)) +
                           "; to count with no GPU, inspect the model that this was compiled from, "
                           "with --target cuda");
}

static Error count(const std::string &library, const std::optional<std::string> &name,
                   ArrayRef<std::string> literals, bool makesUp, json::Object &counts) {
  std::string problem;
  std::shared_ptr<const QuenchApi> api = loadModel(library, problem);
  if (!api)
    return createStringError(problem);
  if (api->version < 7)
    return createStringError("this model cannot count its launches; compile it again");
  if (!StringRef(api->target).starts_with("cuda"))
    return createStringError("only a model for a GPU has launches and waits to count");
  Expected<int64_t> method = findMethod(*api, name);
  if (!method)
    return method.takeError();
  QuenchInstance *instance = api->create(/*threads=*/1);
  if (!instance)
    return createStringError("out of memory");

  Invocation ours(*api, instance);
  std::vector<QuenchValue> arguments;
  for (const std::string &text : literals)
    if (Error error = parseLiteral(ours, text).moveInto(arguments.emplace_back()))
      return error;
  if (makesUp)
    if (Error error = makeArguments(ours, *api->method(*method), {1, 32, 0}).moveInto(arguments))
      return error;
  auto types = map_to_vector(
      arguments, [&](QuenchValue x) { return spellType(ours, x, /*withValues=*/true); });
  std::string call = api->method(*method)->name + ("(" + join(types, ", ") + ")");

  QuenchGpuCounts before, after;
  if (api->reset_state(instance) != 0)
    return withAdvice(createStringError(api->error(instance)), ours);
  api->count_gpu_work(instance, &before);
  if (Error error =
          ours.make(&QuenchApi::call, *method, arguments.data(), std::ssize(arguments)).takeError())
    return withAdvice(std::move(error), ours);
  api->count_gpu_work(instance, &after);
  counts = json::Object{{"call", json::fixUTF8(call)},
                        {"launches", after.launches - before.launches},
                        {"waits", after.waits - before.waits},
                        {"copies", after.copies - before.copies}};
  return Error::success();
}

int countGpuWork(const std::string &library, const std::optional<std::string> &method,
                 ArrayRef<std::string> literals, json::Object &counts) {
  return exitStatus(count(library, method, literals, /*makesUp=*/false, counts));
}

int countGpuWork(Compilation job, ArrayRef<std::string> literals, json::Object &counts) {
  bool tf32 = job.target.tf32;
  if (Error error = Target::named("cuda-emulated", "").moveInto(job.target))
    return exitStatus(std::move(error));
  job.target.tf32 = tf32;
  Expected<ScratchFile> library = ScratchFile::create();
  if (!library)
    return exitStatus(library.takeError());
  job.output = library->path();
  if (int status = job.run())
    return status;
  std::string name = job.methods[0].name;
  return exitStatus(count(job.output, name == "forward" ? std::nullopt : std::optional(name),
                          literals, literals.empty(), counts));
}

} // namespace quench
