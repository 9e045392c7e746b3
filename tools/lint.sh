# Sourced by tools/dev: the formatters and linters, over the given paths or the whole project.

c_files='c|h|cc|cu|cuh|inc'
bazel_files='BUILD|WORKSPACE|bzl'

list_files() {
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    if [[ -f $file ]]; then echo "$file"; fi
  done
}

# on_files EXTENSIONS XARGS_ARGUMENT...: runs a command on those of $files that have an extension.
on_files() {
  local pattern="(^|[./])($1)\$"
  shift
  { grep -E "$pattern" <<<"$files" || true; } | xargs --no-run-if-empty --delimiter='\n' "$@"
}

# tidy EXTENSION CHECKS COMPILER_FLAG...: CHECKS amends the list in .clang-tidy.
tidy() {
  on_files "$1" -I{} --max-procs="$(nproc)" "$bin/clang-tidy" --quiet --checks="$2" {} -- "${@:3}" \
    -fno-caret-diagnostics -I. -isystem "$DLPACK_OPS_ENV/include" \
    -isystem "$DLPACK_OPS_CUDA_TARGET/include"
}

tidy_c() {
  tidy c 'clang-analyzer-core.*,clang-analyzer-unix.*' \
    -std=c11 -D_GNU_SOURCE -DPy_LIMITED_API=0x030A0000 \
    -isystem "$DLPACK_OPS_ENV/include/python3.12" \
    -isystem "$DLPACK_OPS_ENV/lib/python3.12/site-packages/jaxlib/include"
}

tidy_cc() {
  tidy cc '' -std=c++17 --gcc-toolchain="$(dirname "$(dirname "$CXX")")"
}

tidy_cu() {
  # Clang's CUDA prelude includes this cuRAND header, which the project neither uses nor installs.
  mkdir -p out/tidy && touch out/tidy/curand_mtgp32_kernel.h
  tidy cu '' -std=c++17 --gcc-toolchain="$(dirname "$(dirname "$CXX")")" \
    -x cuda --cuda-host-only -nocudalib --cuda-path="$DLPACK_OPS_CUDA" -Wno-unknown-cuda-version \
    -isystem "$DLPACK_OPS_CUDA_TARGET/include/cccl" -isystem out/tidy
}

# mypy always reads all the source that pyproject.toml lists, since its modules import each other.
check_types() {
  ! grep -qE '\.pyi?$' <<<"$files" || "$bin/mypy" --no-error-summary
}

# Each linter is a step, so all of them run even after one has failed.
lint() {
  local files
  files=$(list_files "$@")
  [[ $files ]] || die "no files to lint in: $*"
  step clang-format on_files "$c_files" "$bin/clang-format" --dry-run --Werror
  step buildifier on_files "$bazel_files" "$bin/buildifier" -mode=check -lint=warn \
    -warnings="$(native_rule_warnings)"
  step "ruff format" on_files 'pyi?' "$bin/ruff" format --quiet --check
  step "ruff check" on_files 'pyi?' "$bin/ruff" check --quiet
  step mypy check_types
  step "clang-tidy of C" tidy_c
  step "clang-tidy of C++" tidy_cc
  step "clang-tidy of CUDA" tidy_cu
}

# Bazel 7 has the C rules built in; buildifier would have them loaded from rules_cc.
native_rule_warnings() {
  printf -- '-native-cc-%s,' binary common import info library shared-library test toolchain
  echo -native-cc-toolchain-suite,-native-sh-test
}

format() {
  local files
  files=$(list_files "$@")
  on_files "$c_files" "$bin/clang-format" -i
  on_files "$bazel_files" "$bin/buildifier"
  on_files 'pyi?' "$bin/ruff" check --quiet --fix-only
  on_files 'pyi?' "$bin/ruff" format --quiet
}
