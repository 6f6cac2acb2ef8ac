add_library(interlane_advise OBJECT
  advice_text.cpp
  advise.cpp
  calibrate.cpp
  cpp_type.cpp
  gpu_model.cpp
  grouping.cpp
  kernel_pattern.cpp
  kernel_source.cpp
  model.cpp
  page.cpp
  page_figures.cpp
  picture.cpp
  picture_text.cpp
  places.cpp
  reasons.cpp
  stopwatch.cpp
  traffic.cpp
  tune.cpp
  update_traffic.cpp
  warp.cpp
  workload.cpp)
interlane_configure(interlane_advise)
target_link_libraries(interlane_advise PRIVATE interlane_core fmt::fmt)
set_target_properties(interlane_advise PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
# Nothing here is a hot loop, and these levels compile in about half the time.
target_compile_options(interlane_advise PRIVATE $<$<CONFIG:Release>:-O1> $<$<CONFIG:Sanitize>:-O0>)

target_sources(interlane PRIVATE $<TARGET_OBJECTS:interlane_advise>)
# NVRTC and libclang are loaded when they are first needed.
target_link_libraries(interlane PRIVATE ${CMAKE_DL_LIBS})

if(INTERLANE_HAS_CUDA)
  target_sources(interlane_advise PRIVATE gpu.cpp nvrtc.cpp)
  target_link_libraries(interlane_advise PRIVATE CUDA::toolkit)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include_folder)
else()
  target_sources(interlane_advise PRIVATE gpu_absent.cpp)
endif()

if(INTERLANE_HAS_LIBCLANG)
  target_sources(interlane_advise PRIVATE
    header.cpp header_macro.cpp header_parser.cpp header_struct.cpp libclang.cpp)
  target_include_directories(interlane_advise SYSTEM PRIVATE ${INTERLANE_LIBCLANG_INCLUDE})
  # The file behind the link, since the link comes only with the headers.
  file(REAL_PATH ${INTERLANE_LIBCLANG_LIBRARY} libclang_file)
else()
  target_sources(interlane_advise PRIVATE header_absent.cpp)
endif()

configure_file(found.hpp.in found/advise/found.hpp)
target_include_directories(interlane_advise PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/found)
