include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/interlane)

install(TARGETS interlane interlane_core EXPORT interlane_targets)
install(DIRECTORY include/interlane TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT interlane_targets
  NAMESPACE interlane:: FILE interlane-targets.cmake DESTINATION ${package_folder})

if(TARGET interlane_mpi)
  install(TARGETS interlane_mpi EXPORT interlane_mpi_targets)
  install(EXPORT interlane_mpi_targets
    NAMESPACE interlane:: FILE interlane-mpi-targets.cmake DESTINATION ${package_folder})
endif()

if(TARGET interlane_collector)
  install(TARGETS interlane_collector LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

if(TARGET interlane_cli)
  if(INTERLANE_SHARED)
    # A relative path, so that the installed tree can move.
    file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_property(TARGET interlane_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${to_libraries}")
  endif()
  install(TARGETS interlane_cli)
endif()

configure_package_config_file(cmake/interlane-config.cmake.in interlane-config.cmake
  INSTALL_DESTINATION ${package_folder} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(interlane-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/interlane-config.cmake ${PROJECT_BINARY_DIR}/interlane-config-version.cmake
  ${PROJECT_SOURCE_DIR}/cmake/nvcc_standard.cmake
  DESTINATION ${package_folder})
