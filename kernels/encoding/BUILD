load("//tools/bazel:cuda.bzl", "kernel_family")

kernel_family(
    name = "encoding",
    hdrs = [
        "encoding.h",
        "geometry.h",
    ],
    deps = [
        "//kernels:error",
        "//kernels:solver",
        "//kernels/cpu",
        "//kernels/device",
    ],
)
