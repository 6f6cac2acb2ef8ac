add_executable(profile_stand_in stand_in.cpp)
interlane_configure(profile_stand_in)
target_compile_options(profile_stand_in PRIVATE -g -O0)
target_compile_features(profile_stand_in PRIVATE cxx_std_20)

interlane_add_test(profile_tests
  debug_info_test.cpp plan_test.cpp signature_test.cpp trace_program_test.cpp)
add_dependencies(profile_tests profile_stand_in)
target_compile_definitions(profile_tests PRIVATE INTERLANE_STAND_IN="$<TARGET_FILE:profile_stand_in>")
# Unoptimised, since the code under test is in the library.
target_compile_options(profile_tests PRIVATE -O0)

if(INTERLANE_HAS_COLLECTOR AND INTERLANE_BUILD_GPU_CHECKS)
  add_executable(profile_subjects subjects.cu)
  interlane_configure(profile_subjects)
  interlane_compile_for_few_gpus(profile_subjects)
  target_compile_options(profile_subjects PRIVATE -g)
endif()
