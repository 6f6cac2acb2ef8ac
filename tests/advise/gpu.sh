#!/usr/bin/env bash
# The advisor's checks that need a GPU, on programs that are already built:
#
#   tests/advise/gpu.sh [tests] [sanitizer] [counters] [study] [profile] [profile-study]
#
# Without arguments it runs all but the last, which measures and passes no verdict.
#
# INTERLANE_BUILD_PREFIX (default: build) holds the programs, and PYTHON (default: python3) must have
# pytest, NumPy and safetensors. The study calibrates this GPU, and keeps its times in
# INTERLANE_STUDY_TIMES (default: advice_times.tsv beside the programs).
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
build=$(realpath "${INTERLANE_BUILD_PREFIX:-build}")
python=${PYTHON:-python3}
export INTERLANE=$build/interlane

source tests/steps.sh

run_tests() {
  step "advise and tune"
  "$build/advise_tests" --gtest_brief=1
  "$build/tune_on_gpu"
  "$python" -m pytest -q -rs -p no:cacheprovider tests/cli/test_advise.py -k on_the_gpu
}

run_sanitizer() {
  step "compute-sanitizer, on generated kernels and tune"
  compute-sanitizer --error-exitcode 1 "$build/advise_tests" --gtest_brief=1 --gtest_filter='gpu_*'
  compute-sanitizer --error-exitcode 1 "$build/tune_on_gpu"
}

run_counters() {
  step "explain against Nsight Compute"
  if command -v ncu >/dev/null; then
    "$python" tests/advise/check_counters.py
  else
    leave_out "explain against the counters: ncu is not on the PATH"
  fi
}

run_study() {
  local model=$build/gpu.json times=${INTERLANE_STUDY_TIMES:-$build/advice_times.tsv}
  step "interlane advise --calibrate"
  "$INTERLANE" advise --calibrate --save "$model"
  step "advice against measurements"
  "$python" scripts/advice_study.py plan --gpu "$model" | "$build/time_kernels" >"$times"
  "$python" scripts/advice_study.py score "$times" --gpu "$model"
}

run_profile() {
  step "interlane profile"
  # The tests would skip themselves if NVIDIA's libraries were missing.
  "$INTERLANE" profile -- "$build/9_a_program_to_profile"
  "$python" -m pytest -q -rs -p no:cacheprovider tests/cli/test_profile_gpu.py
}

run_profile_study() {
  step "interlane profile against ports"
  "$python" scripts/profile_study.py "$build/profile-study" build trace port time score
}

# Without this, every test would skip itself and the run would look clean.
"$INTERLANE" advise --gpu h100 --record x:f32 --count 1 --kernel read=x --measure >/dev/null

(($#)) || set -- tests sanitizer counters study profile
for part in "$@"; do
  case $part in
    tests | sanitizer | counters | study | profile | profile-study) "run_${part/-/_}" ;;
    *) die "no part is called $part; see the top of this file" ;;
  esac
done
finish
