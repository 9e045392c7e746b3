load("//tools/bazel:cuda.bzl", "kernel_family")

kernel_family(
    name = "scatter",
    deps = [
        "//kernels:solver",
        "//kernels/cpu",
        "//kernels/device",
    ],
)
