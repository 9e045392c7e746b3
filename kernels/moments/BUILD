load("//tools/bazel:cuda.bzl", "kernel_family")

kernel_family(
    name = "moments",
    deps = [
        "//kernels:solver",
        "//kernels/cpu",
        "//kernels/device",
        "//kernels/map",
        "//kernels/reduce",
    ],
)
