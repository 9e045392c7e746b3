# Sourced by tools/dev: lays out what Bazel built as the Python package and as the bundle.

# install_prefix DIR BAZEL_FLAG...: the command, the library, its headers and what finds them.
install_prefix() (
  cd "$root"
  bazel build --show_result=0 "${@:2}" //dlpack_ops:shared //tools/cli:dlpack-ops
  install -sDt "$1/bin" bazel-bin/tools/cli/dlpack-ops
  install -sDt "$1/lib" bazel-bin/dlpack_ops/libdlpack_ops.so
  install -m644 -Dt "$1/lib/pkgconfig" tools/install/dlpack_ops.pc
  install -m644 -Dt "$1/share/dlpack_ops" tools/install/dlpack_ops.BUILD
  install -m644 -Dt "$1/include/dlpack_ops" dlpack_ops/dlpack_ops.h
  install -m644 -Dt "$1/include/dlpack" "$DLPACK_OPS_ENV/include/dlpack/dlpack.h"
)

# stage_package DIR BAZEL_FLAG...: DIR/python/dlpack_ops is the package, and such a prefix too.
stage_package() (
  cd "$root"
  package=$1/python/dlpack_ops
  bazel build --show_result=0 "${@:2}" //dlpack_ops/python:_native.abi3.so
  rm -rf "$package"
  mkdir -p "$1/python"
  cp -r dlpack_ops/python/dlpack_ops "$1/python"
  install -sDt "$package" bazel-bin/dlpack_ops/python/_native.abi3.so
  install_prefix "$package" "${@:2}"
)

# stage_launch_cost DIR BAZEL_FLAG...: the peer benchmark's one C program, beside the command.
stage_launch_cost() (
  cd "$root"
  bazel build --show_result=0 "${@:2}" //tools/bench:launch_cost
  install -sDt "$1/python/dlpack_ops/bin" bazel-bin/tools/bench/launch_cost
)

# Copies each GoogleTest binary with the files that it reads, at their paths in the repository.
bundle_google_tests() {
  local bundle=$1 labels label test
  mapfile -t labels < <(bazel query --noshow_progress 'kind(cc_test, tests(//...)) - attr(tags, manual, //...)')
  bazel build --show_result=0 "${@:2}" "${labels[@]}"
  mkdir -p "$bundle/googletest" "$bundle/lib"
  for label in "${labels[@]}"; do
    test=${label#//} test=${test/://}
    echo "$test" >>"$bundle/googletest/tests.txt"
    tar -C "bazel-bin/$test.runfiles/dlpack_ops" -ch --hard-dereference --exclude='_solib_*' \
      --exclude=./external --mode=u+w . | tar -C "$bundle/googletest" -x
    strip "$bundle/googletest/$test"
  done
  ln -s ../../python/dlpack_ops/lib "$bundle/googletest/tools/lib" # for the command that tests run
  install -st "$bundle/lib" "$DLPACK_OPS_ENV"/lib/lib{gmock,gtest,gtest_main}.so.1.14.0
}

# bundle DIR BAZEL_FLAG...
bundle() {
  cd "$root"
  if [[ -e $1/.dlpack_ops_bundle ]]; then
    rm -r "$1"
  elif [[ -e $1 && $(ls -A "$1") ]]; then
    die "$1 is neither empty nor an earlier bundle"
  fi
  mkdir -p "$1"
  touch "$1/.dlpack_ops_bundle"
  stage_package "$@"
  bundle_google_tests "$@"
  stage_launch_cost "$@"
  list_files pyproject.toml README.md docs examples tests/python tools/bench tools/testing ':!*BUILD' |
    xargs --delimiter='\n' cp --parents --target-directory="$1"
  mv "$1/tools/testing/run" "$1/run"
  echo "$(du -sh "$1" | cut -f1) in $1. On the GPU machine, run: $(basename "$1")/run test"
}
