load("//tools/bazel:cuda.bzl", "kernel_family")

kernel_family(
    name = "inspect",
    srcs = [],
    hdrs = [
        "inspect.h",
        "mix.h",
    ],
    visibility = ["//visibility:private"],
    deps = [
        "//kernels:solver",
        "//kernels/cpu",
    ],
)

cc_library(
    name = "check",
    srcs = glob(
        [
            "*.c",
            "references/*.c",
        ],
    ) + [
        "data.h",
        "image.h",
        "reference.h",
        "scene.h",
        "spec.h",
        "strides.h",
        "total.h",
        "verdict.h",
        "workspace.h",
    ],
    hdrs = [
        "case.h",
        "checker.h",
        "mix.h",
        "recipe.h",
    ],
    visibility = [
        "//tests:__subpackages__",
        "//tools:__subpackages__",
        "//tuner:__subpackages__",
    ],
    deps = [
        ":inspect",
        "//dlpack_ops",
        "//kernels:error",
        "//kernels/cpu",
        "//kernels/cuda:driver",
        "//kernels/topk",
    ],
)
