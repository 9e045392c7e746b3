load("//tools/bazel:cuda.bzl", "kernel_family")

kernel_family(
    name = "pairs",
    hdrs = [
        "geometry.h",
        "pairs.h",
    ],
    deps = [
        "//kernels:error",
        "//kernels:solver",
        "//kernels/cpu",
        "//kernels/device",
        "//kernels/select",
        "//kernels/topk",
    ],
)
