add_executable(interlane_cli
  bench.cpp convert.cpp describe.cpp info.cpp json.cpp main.cpp pack.cpp selection.cpp
  terminal.cpp)
interlane_configure(interlane_cli)
target_link_libraries(interlane_cli
  PRIVATE interlane_bench interlane fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS INTERLANE_VERSION="${PROJECT_VERSION}")
set_target_properties(interlane_cli PROPERTIES OUTPUT_NAME interlane)
add_subdirectory(advise)

# The work is the library's, and CLI11 takes a minute to compile with more.
target_compile_options(interlane_cli PRIVATE $<$<CONFIG:Release>:-O1> $<$<CONFIG:Sanitize>:-O0>)
# This file only hands options to CLI11.
set_property(SOURCE main.cpp PROPERTY COMPILE_OPTIONS $<$<CONFIG:Sanitize>:-fno-sanitize=all>)
