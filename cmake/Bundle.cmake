# Runs while installing: copies the environment's libraries that the `tools` load to lib/quench.
if(POLICY CMP0207)
  cmake_policy(SET CMP0207 NEW)
endif()
set(prefix $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})
list(TRANSFORM tools PREPEND ${prefix}/bin/)
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${tools} DIRECTORIES ${environment}
  RESOLVED_DEPENDENCIES_VAR libraries CONFLICTING_DEPENDENCIES_PREFIX conflicts
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|util)\\.so")
list(TRANSFORM conflicts_FILENAMES PREPEND ${environment}/)
# MKL opens its kernels by name. `quench verify` needs only those that run everywhere.
file(GLOB kernels ${environment}/libmkl_def.so.* ${environment}/libmkl_vml_def.so.*)

file(MAKE_DIRECTORY ${prefix}/lib/quench)
foreach(library ${libraries} ${conflicts_FILENAMES} ${kernels})
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${prefix}/lib/quench/${name})
endforeach()
foreach(tool ${tools})
  file(RPATH_SET FILE ${tool} NEW_RPATH "$ORIGIN/../lib/quench")
endforeach()
