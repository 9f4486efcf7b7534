// Opens NVIDIA's driver library, so that a model loads where there is none.
#include "lib/Runtime/Core/Device.h"
#include "lib/Runtime/Gpu/Driver.h"

#include <dlfcn.h>

namespace quench::runtime {

const char device::kTarget[] = "cuda";

const char *cuda::loadDriver(Driver &driver) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return "no NVIDIA driver is installed: libcuda.so.1 cannot be loaded";
#define QUENCH_FIND(NAME, SYMBOL, ...)                                                             \
  if (driver.NAME = reinterpret_cast<decltype(driver.NAME)>(dlsym(library, #SYMBOL));              \
      !driver.NAME)                                                                                \
    return "the NVIDIA driver is too old: it lacks " #SYMBOL                                       \
           "; one for CUDA 11.0 or later is needed";
  QUENCH_DRIVER_FUNCTIONS(QUENCH_FIND)
#undef QUENCH_FIND
  return nullptr;
}

} // namespace quench::runtime
