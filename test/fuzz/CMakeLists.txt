# The fuzzers, which only test/fuzz/run_fuzzer.py builds. Each has its own copy of the code under test,
# with coverage and sanitizers, which the linker takes before the libraries' copy.
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)

function(quench_instrument target)
  add_dependencies(${target} QuenchGenerated)
  target_compile_options(${target} PRIVATE -gline-tables-only ${sanitizers})
  target_link_libraries(${target} PRIVATE QuenchSettings)
endfunction()

# quench_fuzzed(NAME PATTERN...)
function(quench_fuzzed name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} OBJECT ${sources})
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  quench_instrument(${name})
endfunction()

# quench_fuzzer(NAME LIBRARY...)
function(quench_fuzzer name)
  add_executable(${name} ${name}.cpp)
  quench_instrument(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_link_options(${name} PRIVATE ${sanitizers} LINKER:--as-needed)
endfunction()

quench_fuzzed(FuzzedTypes lib/Support/InputType.cpp)
quench_fuzzed(FuzzedWeights lib/Import/Weights/*.cpp lib/Formats/*.cpp)
quench_fuzzed(FuzzedGraphs lib/Import/Printed/*.cpp)
quench_fuzzed(FuzzedExported lib/Import/Export/*.cpp)
quench_fuzzed(FuzzedOnnx lib/Import/Onnx/*.cpp)
target_link_libraries(FuzzedOnnx PUBLIC ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
quench_fuzzed(FuzzedLiterals tools/quench/Literals.cpp tools/quench/ArrayFiles.cpp)
quench_fuzzed(FuzzedRuntime
  lib/Runtime/Core/*.cpp lib/Runtime/State/*.cpp lib/Runtime/Values/*.cpp
  lib/Runtime/Platforms/Linux*.cpp lib/Runtime/Platforms/NoDevice.cpp)
target_compile_options(FuzzedRuntime PRIVATE -nostdinc++ -fno-exceptions -fno-rtti)

set(model ${CMAKE_CURRENT_BINARY_DIR}/stateful)
add_custom_command(OUTPUT ${model}.o
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/stateful.py ${model}.pt
  COMMAND ${CMAKE_COMMAND} -E env QUENCH_SANITIZE=1
    $<TARGET_FILE:quench> compile ${model}.pt --emit llvm -o ${model}.ll
  COMMAND ${CMAKE_C_COMPILER} -c -fPIC -Wno-override-module ${model}.ll -o ${model}.o
  DEPENDS quench QuenchOperators stateful.py)
add_library(FuzzedModel STATIC ${model}.o $<TARGET_OBJECTS:FuzzedRuntime>)

quench_fuzzer(FuzzTypes FuzzedTypes QuenchSupport)
quench_fuzzer(FuzzWeights FuzzedWeights libzip::zip)
quench_fuzzer(FuzzGraphs FuzzedGraphs QuenchDriver)
quench_fuzzer(FuzzExported FuzzedExported QuenchDriver)
quench_fuzzer(FuzzOnnx FuzzedOnnx QuenchDriver)
quench_fuzzer(FuzzLiterals FuzzedLiterals FuzzedModel QuenchFormats)
quench_fuzzer(FuzzState FuzzedModel)
