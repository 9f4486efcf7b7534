# What find_package(Quench) gives:
#
#   Quench::quench   the compiler
#   Quench::headers  quench/quench.h and quench/quench.hpp
#
#   quench_add_model(NAME MODEL file [INPUTS type...] [CPU name...] [TARGET name] [OPS file...]
#                    [WEIGHTS file] [OPTIONS flag...])
#
# The function compiles a model as part of the build, and makes NAME a static library with the header
# NAME.h. OPTIONS go to `quench compile` as they are, such as `--method` and its types. Unless CPU is
# given, the model runs on every x86-64 from level 2 on, or on every AArch64 if the build is for that.

get_filename_component(_quench_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET Quench::quench)
  add_executable(Quench::quench IMPORTED GLOBAL)
  set_target_properties(Quench::quench PROPERTIES IMPORTED_LOCATION "${_quench_prefix}/bin/quench")
  add_library(Quench::headers INTERFACE IMPORTED GLOBAL)
  set_target_properties(Quench::headers PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_quench_prefix}/include" INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
endif()
unset(_quench_prefix)

function(quench_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MODEL;TARGET;WEIGHTS" "INPUTS;CPU;OPS;OPTIONS")
  if(NOT arg_MODEL OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "quench_add_model(${name}) takes MODEL, and then INPUTS, CPU, TARGET, OPS, WEIGHTS or OPTIONS")
  endif()
  if(NOT arg_TARGET)
    set(arg_TARGET cpu)
  endif()
  if(NOT arg_CPU AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(arg_CPU aarch64)
  elseif(NOT arg_CPU AND arg_TARGET STREQUAL "cpu")
    set(arg_CPU x86-64-v2 x86-64-v3 x86-64-v4)
  endif()
  list(JOIN arg_CPU "," cpus)
  list(TRANSFORM arg_INPUTS PREPEND "--input=")

  get_filename_component(files "${arg_MODEL}" ABSOLUTE)
  set(arguments "${files}" "--target=${arg_TARGET}" "--cpu=${cpus}" ${arg_INPUTS} ${arg_OPTIONS})
  foreach(option OPS WEIGHTS)
    foreach(file IN LISTS arg_${option})
      get_filename_component(file "${file}" ABSOLUTE)
      string(TOLOWER "--${option}" flag)
      list(APPEND arguments "${flag}=${file}")
      list(APPEND files "${file}")
    endforeach()
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.quench")
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(OUTPUT "${folder}/${name}.a" "${folder}/${name}.h"
    COMMAND Quench::quench compile ${arguments} -o "${folder}/${name}.a"
    DEPENDS ${files} "$<TARGET_FILE:Quench::quench>" COMMENT "Compiling model ${name}" VERBATIM)
  add_custom_target(${name}-compile DEPENDS "${folder}/${name}.a")
  add_library(${name} STATIC IMPORTED GLOBAL)
  add_dependencies(${name} ${name}-compile)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION "${folder}/${name}.a"
    INTERFACE_INCLUDE_DIRECTORIES "${folder}" INTERFACE_LINK_LIBRARIES "Quench::headers;m")
endfunction()
