load("//tools/bazel:cuda.bzl", "kernel_family")

kernel_family(
    name = "freq_encode",
    deps = [
        "//kernels:solver",
        "//kernels/cpu",
        "//kernels/device",
    ],
)
