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
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/quench quench/*.*)
foreach(source ${sources})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/quench/${source} ${package}/${source} SYMBOLIC)
endforeach()

if(SKBUILD) # The wheel's prefix is the package itself.
  set(destination .)
else()
  set(destination lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/quench)
endif()
list(TRANSFORM sources PREPEND quench/)
install(FILES ${sources} DESTINATION ${destination} COMPONENT Tools)
install(TARGETS _native LIBRARY DESTINATION ${destination} COMPONENT Tools)
