add_library(interlane_profile OBJECT
  advice_json.cpp
  advice_page.cpp
  advice_text.cpp
  anchor.cpp
  arrays.cpp
  assembly.cpp
  call_time.cpp
  child.cpp
  choice.cpp
  debug_types.cpp
  dwarf.cpp
  elf_file.cpp
  paste.cpp
  plan.cpp
  program_advice.cpp
  program_model.cpp
  records.cpp
  replay.cpp
  reuse.cpp
  signature.cpp
  source_lines.cpp
  streams.cpp
  tools.cpp
  trace.cpp
  trace_program.cpp)
interlane_configure(interlane_profile)
target_link_libraries(interlane_profile PRIVATE interlane_core fmt::fmt)
set_target_properties(interlane_profile PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(interlane_profile PRIVATE $<$<CONFIG:Release>:-O1> $<$<CONFIG:Sanitize>:-O0>)
target_sources(interlane PRIVATE $<TARGET_OBJECTS:interlane_profile>)

if(INTERLANE_HAS_COLLECTOR)
  add_subdirectory(collector)
  add_dependencies(interlane interlane_collector)
  set(sanitizer_include ${INTERLANE_SANITIZER_INCLUDE})
  set(cupti_include ${INTERLANE_CUPTI_INCLUDE})
endif()

file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
# Only this file has the folders, which differ in a wheel. ccache then finds the others' object.
set_source_files_properties(tools.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
configure_file(found.hpp.in found/profile/found.hpp)
target_include_directories(interlane_profile PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/found)
