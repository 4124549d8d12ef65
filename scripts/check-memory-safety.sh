#!/usr/bin/env bash
# Runs the solvers on awkward arrays, with every generated kernel compiled under AddressSanitizer.
set -euo pipefail
cd "$(dirname "$0")/.."
MANYCORE_CC="gcc -fsanitize=address -O1" \
  LD_PRELOAD=$(gcc -print-file-name=libasan.so) ASAN_OPTIONS=detect_leaks=0 \
  node test/safety/awkward-arrays.mjs
