load("//tools/bazel:cuda.bzl", "kernel_family")

kernel_family(
    name = "copy",
    deps = [
        "//kernels:solver",
        "//kernels/device",
    ],
)
