# What `cmake --install` and the wheel hold. The tools find their resources from their own place.
include(CMakePackageConfigHelpers)

set(tools quench torch-to-mlir quench-opt)
set_target_properties(${tools} PROPERTIES INSTALL_RPATH ${LLVM_LIBRARY_DIR})
install(TARGETS ${tools} RUNTIME DESTINATION bin COMPONENT Tools)
install(DIRECTORY ${QUENCH_RESOURCES} DESTINATION share COMPONENT Tools)
install(DIRECTORY include/quench DESTINATION include COMPONENT Tools)

write_basic_package_version_file(QuenchConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/QuenchConfig.cmake ${PROJECT_BINARY_DIR}/QuenchConfigVersion.cmake
  DESTINATION lib/cmake/Quench COMPONENT Tools)

# With this component too, the tools need nothing from the environment that built them.
install(CODE "set(tools ${tools})\nset(environment \"${LLVM_LIBRARY_DIR}\")" COMPONENT Bundle EXCLUDE_FROM_ALL)
install(SCRIPT cmake/Bundle.cmake COMPONENT Bundle EXCLUDE_FROM_ALL)
