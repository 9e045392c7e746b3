load("//tools/bazel:cuda.bzl", "kernel_family")

kernel_family(
    name = "chebyshev",
    deps = [
        "//kernels:solver",
        "//kernels/cpu",
        "//kernels/device",
        "//kernels/reduce",
        "//kernels/sum",
    ],
)
