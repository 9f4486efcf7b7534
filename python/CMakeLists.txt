find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind REQUIRED CONFIG)

set(package ${PROJECT_BINARY_DIR}/python/quench)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_native PRIVATE QuenchHost)
target_compile_definitions(_native PRIVATE QUENCH_VERSION="${PROJECT_VERSION}")
# It then loads into any Python, whatever C++ library that brings.
target_link_options(_native PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS quench/*.* ${PROJECT_SOURCE_DIR}/lib/Runtime/Web/*)
foreach(source ${sources})
  cmake_path(GET source FILENAME name)
  if(name MATCHES "\\.mjs$") # Node looks for a module's imports beside the target of a link.
    configure_file(${source} ${package}/${name} COPYONLY)
  else()
    file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
  endif()
endforeach()
file(MAKE_DIRECTORY ${package}/jit)
file(GLOB jit_sources CONFIGURE_DEPENDS quench/jit/*.py)
foreach(source ${jit_sources})
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/jit/${name} SYMBOLIC)
endforeach()

if(SKBUILD) # The wheel's prefix is the package itself.
  set(destination .)
else()
  set(destination lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/quench)
endif()
install(FILES ${sources} DESTINATION ${destination} COMPONENT Tools)
install(FILES ${jit_sources} DESTINATION ${destination}/jit COMPONENT Tools)
install(TARGETS _native LIBRARY DESTINATION ${destination} COMPONENT Tools)
