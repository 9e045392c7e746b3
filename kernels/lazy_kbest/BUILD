load("//tools/bazel:cuda.bzl", "kernel_family")

kernel_family(
    name = "lazy_kbest",
    deps = [
        "//kernels:solver",
        "//kernels/cpu",
        "//kernels/device",
        "//kernels/reduce",
    ],
)
