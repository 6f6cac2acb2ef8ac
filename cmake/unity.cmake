# Most of the compile time goes into other people's headers, so a unity build parses them once for
# each folder of a library, and once for each program. Names in anonymous namespaces must therefore
# be unique within that folder or program.

function(interlane_join_sources target)
  get_target_property(type ${target} TYPE)
  get_target_property(base ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${base} NORMALIZE)
    # Highway includes such a file again for each SIMD target, so it must stand alone.
    file(STRINGS ${source} includes_itself REGEX "define HWY_TARGET_INCLUDE")
    if(includes_itself)
      continue()
    endif()
    set(group ${target})
    if(NOT type STREQUAL "EXECUTABLE")
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      string(MAKE_C_IDENTIFIER ${folder} group)
    endif()
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

get_property(own_targets GLOBAL PROPERTY INTERLANE_TARGETS)
foreach(own_target IN LISTS own_targets)
  interlane_join_sources(${own_target})
endforeach()
