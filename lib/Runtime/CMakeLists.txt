# The runtime is freestanding, and becomes one relocatable object that is linked into each model.
find_program(QUENCH_LLD ld.lld HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)

function(quench_runtime name)
  add_library(${name}-parts OBJECT ${sources})
  target_include_directories(${name}-parts PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${name}-parts PRIVATE
    -O2 -fPIC -nostdinc++ -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden
    -ffunction-sections -fdata-sections -fno-stack-protector ${ARGN})
  add_custom_command(OUTPUT ${QUENCH_RESOURCES}/${name}.o
    COMMAND ${QUENCH_LLD} -r $<TARGET_OBJECTS:${name}-parts> -o ${QUENCH_RESOURCES}/${name}.o
    DEPENDS ${name}-parts $<TARGET_OBJECTS:${name}-parts> COMMAND_EXPAND_LISTS)
  add_custom_target(${name} ALL DEPENDS ${QUENCH_RESOURCES}/${name}.o)
endfunction()

quench_runtime(runtime)
quench_runtime(runtime-sanitized -fsanitize=address)
