load("//tools/bazel:cuda.bzl", "kernel_family")

kernel_family(
    name = "has_element",
    deps = [
        "//kernels:solver",
        "//kernels/cpu",
        "//kernels/device",
        "//kernels/map",
    ],
)
