# The extension module, and the install component `python`, which is what a wheel holds beside the
# package's own files: the module, the library and the command, in one folder.

if(NOT INTERLANE_SHARED OR NOT INTERLANE_BUILD_CLI)
  message(FATAL_ERROR "INTERLANE_PYTHON needs INTERLANE_SHARED and INTERLANE_BUILD_CLI")
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
  OPTIONAL_COMPONENTS ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(interlane_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  core/advice.cpp
  core/arrow.cpp
  core/batches.cpp
  core/dlpack.cpp
  core/files.cpp
  core/foreign_arrays.cpp
  core/in_place.cpp
  core/jobs.cpp
  core/memory.cpp
  core/module.cpp
  core/ndarrays.cpp
  core/numpy_form.cpp
  core/packing.cpp
  core/recipes.cpp
  core/schemas.cpp
  core/seen_call.cpp
  core/selections.cpp
  core/stored.cpp
  core/views.cpp
  core/work.cpp)
interlane_configure(interlane_python)
target_link_libraries(interlane_python PRIVATE interlane)
target_include_directories(interlane_python SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_compile_definitions(interlane_python PRIVATE INTERLANE_VERSION="${PROJECT_VERSION}")
set_target_properties(interlane_python PROPERTIES OUTPUT_NAME _core)

# A wheel cannot hold symbolic links, so the library's file has the name that others ask for.
set_target_properties(interlane PROPERTIES VERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
foreach(target interlane interlane_cli interlane_python)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN)
endforeach()

set(in_wheel DESTINATION interlane COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS interlane_python interlane_cli ${in_wheel})
install(TARGETS interlane LIBRARY ${in_wheel} NAMELINK_SKIP)
if(TARGET interlane_collector)
  install(TARGETS interlane_collector LIBRARY ${in_wheel})
endif()

# Installed copies of Highway and fmt may be shared libraries, which the next machine may lack.
foreach(dependency hwy::hwy fmt::fmt)
  get_target_property(type ${dependency} TYPE)
  if(type STREQUAL "SHARED_LIBRARY")
    install(PROGRAMS $<TARGET_FILE:${dependency}> RENAME $<TARGET_SONAME_FILE_NAME:${dependency}>
      ${in_wheel})
  endif()
endforeach()
