# The runtime is freestanding, and becomes one relocatable object that is linked into each model.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(QuenchRuntimeParts OBJECT ${sources})
target_include_directories(QuenchRuntimeParts PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(QuenchRuntimeParts PRIVATE
  -O2 -fPIC -nostdinc++ -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden
  -ffunction-sections -fdata-sections -fno-stack-protector)

find_program(QUENCH_LLD ld.lld HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
add_custom_command(OUTPUT ${QUENCH_RESOURCES}/runtime.o
  COMMAND ${QUENCH_LLD} -r $<TARGET_OBJECTS:QuenchRuntimeParts> -o ${QUENCH_RESOURCES}/runtime.o
  DEPENDS QuenchRuntimeParts $<TARGET_OBJECTS:QuenchRuntimeParts> COMMAND_EXPAND_LISTS)
add_custom_target(QuenchRuntime ALL DEPENDS ${QUENCH_RESOURCES}/runtime.o)
