#!/bin/bash
# Runs the device tests, the demo and the GPU benchmark of alpaka-rs, within 8 minutes in all.
#
#   ./run.sh [cuda|hip|oneapi] [REPORT]
#
# The default is the first API that has a GPU, and report.txt in the current folder. The node needs
# its GPU's driver, tar and xz; for HIP or SYCL their runtime; and nvcc for the benchmark's peers.
set -u -o pipefail

api=${1:-}
report=${2:-report.txt}
readonly deadline=460
case $api in
  '' | cuda | hip | oneapi) ;;
  *) echo "usage: $0 [cuda|hip|oneapi] [REPORT]" >&2; exit 2 ;;
esac
: >"$report" || exit 2

work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT
tar --extract --xz --no-same-owner --file "$(dirname "$0")/payload.tar.xz" --directory "$work" || exit 2

# Runtimes that this user has fetched stay usable, and nothing is left in their cache.
for runtime in hiprtc oneapi; do
  ln -s "${XDG_CACHE_HOME:-${HOME:-}/.cache}/alpaka-rs/runtimes/$runtime" "$work/cache/alpaka-rs/runtimes/"
done
export XDG_CACHE_HOME=$work/cache OPAL_PREFIX=$work/mpi PATH=$work/mpi/bin:$PATH:/usr/local/cuda/bin
export LD_LIBRARY_PATH=$work/mpi/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
unset MPICC

summary=()
failed=0

# step NAME LIMIT COMMAND...: runs the command for at most LIMIT seconds, and notes the outcome.
step() {
  local name=$1 limit=$2 start=$SECONDS outcome=ok
  shift 2
  ((limit < deadline - start)) || limit=$((deadline - start))
  printf '\n== %s\n' "$name" | tee -a "$report"
  if ((limit <= 0)); then
    outcome='NO TIME'
  else
    timeout --kill-after=5 "$limit" "$@" 2>&1 </dev/null | tee -a "$report"
    case $? in 0) ;; 124 | 137) outcome='TIMED OUT' ;; *) outcome=FAILED ;; esac
  fi
  [[ $outcome == ok ]] || failed=1
  summary+=("$(printf '%-9s %4d s  %s' "$outcome" $((SECONDS - start)) "$name")")
}

step machine 10 uname -a
step devices 60 "$work/bin/alpaka-ls"
if [[ -z $api ]]; then
  api=$("$work/bin/alpaka-ls" --json | grep -Eo 'NvidiaGpu|AmdGpu|IntelGpu' | head -n 1)
  case $api in
    NvidiaGpu) api=cuda ;;
    AmdGpu) api=hip ;;
    IntelGpu) api=oneapi ;;
    *) echo 'FAILED: this node has no GPU; the reasons are above' | tee -a "$report"; exit 1 ;;
  esac
fi
export ALPAKA_BACKEND=$api

step demo 60 mpiexec --oversubscribe --bind-to none -n 2 "$work/bin/demo" default
step benchmark 150 "$work/bin/bench" "$api"
# An AMD GPU has one warp size, so the tests for the other one are skipped.
[[ $api == hip ]] || export ALPAKA_TEST_NO_SKIP=1
for tests in "$work"/bin/tests/*; do
  name=${tests##*/}
  step "tests: ${name%-*}" "$deadline" "$tests" --quiet "::$api"
done

printf '%s\n' '' "== Summary for $api, after $SECONDS s" "${summary[@]}" | tee -a "$report"
exit "$failed"
