load("//tools/bazel:cuda.bzl", "kernel_family")

kernel_family(
    name = "topk",
    hdrs = [
        "buckets.h",
        "geometry.h",
        "topk.h",
    ],
    deps = [
        "//kernels:solver",
        "//kernels/cpu",
        "//kernels/device",
        "//kernels/select",
    ],
)
