#!/usr/bin/env bash
# Everything that needs a GPU, on programs that are already built:
#
#   tests/gpu.sh [tests] [files] [sanitizer] [bench] [advice] [python] [bench-cpu]
#
# Without arguments it runs all but the last.
#
# INTERLANE_BUILD_PREFIX (default: build) holds the programs, INTERLANE_DATA the real files, and
# PYTHON (default: python3) must have what requirements-dev.txt lists, and for `python` the package
# itself, PyTorch, CuPy and JAX.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
build=$(realpath "${INTERLANE_BUILD_PREFIX:-build}")
shopt -s nullglob
sparse_files=("${INTERLANE_DATA:-../shared/data}"/*.{libsvm,mtx})

source tests/steps.sh

bench() {
  step "interlane bench $*"
  "$build/interlane" bench "$@"
}

# on_ranks RANKS PROGRAM [ARGUMENT...]
on_ranks() {
  if [[ -x $build/$2 ]]; then
    tests/mpi/run.sh "$1" "$build/$2" "${@:3}"
  else
    leave_out "$2 on $1 ranks: this build has no MPI"
  fi
}

run_tests() {
  step "tests"
  "$build/convert_tests" --gtest_brief=1
  "$build/io_test" --gtest_brief=1
  "$build/device_tests" --gtest_brief=1
  "$build/device_reset_test" --gtest_brief=1
  "$build/reach_test" --gtest_brief=1
  "$build/ragged_tests" --gtest_brief=1
  "$build/ragged_device_tests" --gtest_brief=1
  "$build/algorithm_tests" --gtest_brief=1
  "$build/algorithm_device_tests" --gtest_brief=1
  "$build/struct_device_tests" --gtest_brief=1
  "$build/struct_debug_tests" --gtest_brief=1
  "$build/as_device_tests" --gtest_brief=1
  "$build/gpu_allocation_sweep"
  "$build/several_gpus_test" --gtest_brief=1
  on_ranks 4 mpi_tests --gtest_brief=1
  on_ranks 1 6_particle_in_cell_on_the_gpu
  on_ranks 4 6_particle_in_cell_on_the_gpu
  "$build/1_to_the_gpu_and_back"
  "$build/4_a_bank_for_each_thread"
  "$build/7_member_functions"
  "$build/8_lattice_boltzmann"
  step "bank conflicts"
  if command -v ncu >/dev/null; then
    "${PYTHON:-python3}" scripts/bank_conflicts.py "$build"
    step "NVTX ranges"
    [[ $(ncu --nvtx --nvtx-include 'interlane@convert/' --launch-count 1 --section LaunchStats \
      "$build/1_to_the_gpu_and_back") == *convert_tiles* ]] ||
      die "Nsight Compute found no kernel in the range of convert"
  else
    leave_out "bank conflicts and NVTX ranges: ncu is not on the PATH"
  fi
}

run_files() {
  step "real files, to each layout and back"
  INTERLANE=$build/interlane "${PYTHON:-python3}" -m pytest -q -rs -p no:cacheprovider \
    tests/cli/test_shared_data.py
}

# The tests that are left out take gigabytes or thousands of launches, or provoke CUDA errors on
# purpose. racecheck 13.0 can also lose track of launches from several callers at once, and then
# hangs.
run_sanitizer() {
  local tool filter='gpu.*-*huge_counts:*failed_allocation' struct_filter='*'
  for tool in memcheck racecheck; do
    step "compute-sanitizer --tool $tool"
    if [[ $tool == racecheck ]]; then
      filter+=':*several_threads_at_once'
      struct_filter='-*count_past_32_bits'
    fi
    INTERLANE_TEST_ROUNDS=${INTERLANE_TEST_ROUNDS:-200} compute-sanitizer --tool "$tool" \
      --error-exitcode 1 "$build/convert_tests" --gtest_brief=1 --gtest_filter="$filter"
    compute-sanitizer --tool "$tool" --error-exitcode 1 "$build/ragged_device_tests" --gtest_brief=1
    compute-sanitizer --tool "$tool" --error-exitcode 1 "$build/algorithm_tests" --gtest_brief=1 \
      --gtest_filter='gpu/*-*many_steps*'
    compute-sanitizer --tool "$tool" --error-exitcode 1 "$build/algorithm_device_tests" \
      --gtest_brief=1 --gtest_filter='-*huge_counts'
    compute-sanitizer --tool "$tool" --error-exitcode 1 "$build/struct_device_tests" \
      --gtest_brief=1 --gtest_filter="$struct_filter"
  done
  step "compute-sanitizer, on typed records"
  compute-sanitizer --report-api-errors no --error-exitcode 1 "$build/device_tests" --gtest_brief=1
  compute-sanitizer --tool racecheck --report-api-errors no --error-exitcode 1 \
    "$build/device_tests" --gtest_brief=1 --gtest_filter='-with_thrust*'
  compute-sanitizer --tool racecheck --error-exitcode 1 "$build/advise_tests" --gtest_brief=1 \
    --gtest_filter='gpu_*'
}

# Records that no engine was designed for. Arguments go to each benchmark.
bench_other_records() {
  local record records=() pair
  for record in 'packed a:u8 b:f'{32,64} 'packed t:f64 p:f32[3] i:u16 k:u8' 'f:f32['{25,250}']' \
    'b:u8['{5,9,23,100,1000}']' 'h:f16[50]' 'packed m:{x:f32 k:u8 h:u16}[100]' \
    'packed f:f32[92] b:bool[1003]'; do
    records+=(--record "$record")
  done
  bench "$@" "${records[@]}"
  for pair in 'aosoa:32 aosoa:64' 'aosoa:4 aosoa:8' 'aosoa:7 aosoa:32' 'aos aosoa:4' 'aosoa:8 aos'; do
    bench "$@" --from "${pair% *}" --to "${pair#* }" --record particle --record mixed --record 'b:u8[23]'
  done
}

run_bench() {
  bench --device cuda
  bench --device cuda --seed 3
  bench --device cuda --count 10000
  bench_other_records --device cuda
  bench --transfer
  step "typed access"
  "$build/access_bench_cuda"
  "$build/2_six_doubles"
  step "algorithms on structs"
  cmake --build "$build" --target structs_benches
  local program
  for program in "$build"/structs_bench_cuda_*; do "$program"; done
  "$build/narrow_bench_cuda"
  step "changing values"
  "$build/changes_bench" cuda
  step "variable-length records"
  "$build/ragged_bench" cuda "${sparse_files[@]}"
  step "sorting, compacting and converting in place"
  "$build/algorithm_bench_cuda"
}

run_advice() { tests/advise/gpu.sh; }

run_python() {
  local python=${PYTHON:-python3} absent
  step "the Python package"
  # One that is installed but broken must fail below.
  absent=$("$python" -c 'from importlib.util import find_spec
print(*(name for name in ("cupy", "torch") if not find_spec(name)))')
  if [[ $absent ]]; then
    leave_out "the Python package: $python lacks $absent"
    return
  fi
  "$python" -m pytest -q -rs -p no:cacheprovider \
    tests/python/test_{gpu,algorithms,tensors,several_gpus,repeated_streams}.py
  "$python" -m pytest -q -rs -p no:cacheprovider -k cuda \
    tests/python
  "$python" bench/python/idioms.py cuda
  "$python" bench/python/speed.py transpose frames
  "$python" bench/python/changes.py narrow
}

run_bench_cpu() {
  local simd message
  for simd in avx512 avx2; do
    if ! message=$("$build/interlane" bench --simd $simd --record abc --count 1 2>&1); then
      [[ $message == *"this processor has no SIMD target"* ]] || die "$message"
      leave_out "the benchmarks for $simd: this processor lacks it"
      continue
    fi
    bench --simd $simd
    bench --simd $simd --size 128kB
    bench --simd $simd --seed 3
    bench --simd $simd --seed 3 --size 128kB
    bench_other_records --simd $simd
  done
  bench --threads 0
  step "typed access"
  "$build/access_bench"
  step "algorithms on structs"
  cmake --build "$build" --target structs_bench narrow_bench
  "$build/structs_bench"
  "$build/narrow_bench"
  step "changing values"
  "$build/changes_bench" cpu
  step "variable-length records"
  "$build/ragged_bench" cpu "${sparse_files[@]}"
  step "sorting, converting in place and migrating"
  "$build/algorithm_bench"
  on_ranks 2 migrate_bench
}

# Without this, every test would skip itself and the run would look clean.
"$build/interlane" bench --device cuda --record abc --count 1 >/dev/null

(($#)) || set -- tests files sanitizer bench advice python
for part in "$@"; do
  case $part in
    tests | files | sanitizer | bench | advice | python | bench-cpu) "run_${part/-/_}" ;;
    *) die "no part is called $part; see the top of this file" ;;
  esac
done
finish
