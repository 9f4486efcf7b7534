# The runtime is freestanding, and becomes one relocatable object for each target, which is linked
# into each model.
find_program(QUENCH_LLD ld.lld HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_program(QUENCH_WASM_LD wasm-ld HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_program(QUENCH_LLVM_LINK llvm-link HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_path(QUENCH_AARCH64_SYSROOT usr/include/pthread.h
  PATHS ${LLVM_INSTALL_PREFIX}/aarch64-conda-linux-gnu/sysroot NO_DEFAULT_PATH REQUIRED)

# quench_runtime_part(NAME SOURCES PATTERN... [FLAGS FLAG...])
function(quench_runtime_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" "SOURCES;FLAGS")
  file(GLOB sources CONFIGURE_DEPENDS ${part_SOURCES})
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${name} PRIVATE
    -O2 -nostdinc++ -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden
    -ffunction-sections -fdata-sections -fno-stack-protector ${part_FLAGS})
endfunction()

# quench_runtime(FILE "LINKER;FLAG..." PART...)
function(quench_runtime file linker)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_custom_command(OUTPUT ${QUENCH_RESOURCES}/${file}
    COMMAND ${linker} ${objects} -o ${QUENCH_RESOURCES}/${file}
    DEPENDS ${ARGN} ${objects} COMMAND_EXPAND_LISTS)
  add_custom_target(link-${file} ALL DEPENDS ${QUENCH_RESOURCES}/${file})
endfunction()

set(core Core/*.cpp State/*.cpp Values/*.cpp)
set(host ${core} Platforms/NoDevice.cpp Platforms/Linux*.cpp)
set(gpu Gpu/*.cpp Gpu/Services/*.cpp)
set(aarch64 -fPIC --target=aarch64-linux-gnu --sysroot=${QUENCH_AARCH64_SYSROOT} -mno-outline-atomics)
set(wasm --target=wasm32 -ffreestanding -msimd128 -ffp-contract=off)
quench_runtime_part(RuntimeCore SOURCES ${core} Platforms/Linux*.cpp FLAGS -fPIC)
quench_runtime_part(RuntimeNoDevice SOURCES Platforms/NoDevice.cpp FLAGS -fPIC)
quench_runtime_part(RuntimeGpu SOURCES ${gpu} FLAGS -fPIC)
quench_runtime_part(RuntimeCuda SOURCES Platforms/Cuda.cpp FLAGS -fPIC)
quench_runtime_part(RuntimeEmulator SOURCES Emulator/*.cpp FLAGS -fPIC)
quench_runtime_part(RuntimeSanitized SOURCES ${host} FLAGS -fPIC -fsanitize=address)
quench_runtime_part(RuntimeCoreAArch64 SOURCES ${core} Platforms/Linux*.cpp FLAGS ${aarch64})
quench_runtime_part(RuntimeNoDeviceAArch64 SOURCES Platforms/NoDevice.cpp FLAGS ${aarch64})
quench_runtime_part(RuntimeCudaAArch64 SOURCES ${gpu} Platforms/Cuda.cpp FLAGS ${aarch64})
quench_runtime_part(RuntimeWasm SOURCES ${core} Platforms/NoDevice.cpp Platforms/Wasm*.cpp Math/*.cpp
  FLAGS ${wasm})
set(nvptx --target=nvptx64-nvidia-cuda -march=sm_80 -nogpulib -ffreestanding -ffp-contract=off
  -emit-llvm -Wno-unused-command-line-argument)
quench_runtime_part(GpuLibrary SOURCES Math/*.cpp Gpu/Library/*.cpp FLAGS ${nvptx})
quench_runtime_part(GpuKernels SOURCES Gpu/Kernels/*.cpp
  FLAGS ${nvptx} --cuda-feature=+ptx70 -fno-strict-aliasing)

# Without its groups of inline functions, the runtimes of several models can share one program.
set(elf ${QUENCH_LLD} -r --force-group-allocation)
quench_runtime(runtime-x86_64.o "${elf}" RuntimeCore RuntimeNoDevice)
quench_runtime(runtime-sanitized.o "${QUENCH_LLD};-r" RuntimeSanitized)
quench_runtime(runtime-aarch64.o "${elf}" RuntimeCoreAArch64 RuntimeNoDeviceAArch64)
quench_runtime(runtime-cuda-x86_64.o "${elf}" RuntimeCore RuntimeGpu RuntimeCuda)
quench_runtime(runtime-cuda-aarch64.o "${elf}" RuntimeCoreAArch64 RuntimeCudaAArch64)
quench_runtime(runtime-cuda-emulated.o "${elf}" RuntimeCore RuntimeGpu RuntimeEmulator)
quench_runtime(runtime-wasm32.o "${QUENCH_WASM_LD};-r" RuntimeWasm)
quench_runtime(gpu-library.bc ${QUENCH_LLVM_LINK} GpuLibrary)
set(instructions ${PROJECT_SOURCE_DIR}/lib/Runtime/Gpu/Kernels/Instructions.ll)
quench_runtime(gpu-kernels.bc "${QUENCH_LLVM_LINK};--suppress-warnings;${instructions}" GpuKernels)
add_custom_command(OUTPUT ${QUENCH_RESOURCES}/gpu-kernels.bc APPEND DEPENDS ${instructions})
