load("//tools/bazel:cuda.bzl", "kernel_family")

kernel_family(
    name = "encoding",
    srcs = glob([
        "*.c",
        "*.inc",
    ]) + ["plan.h"],
    hdrs = [
        "encoding.h",
        "geometry.h",
    ],
    device_hdrs = glob(["*.cuh"]),
    device_src = "encoding.cu",
    visibility = ["//kernels:users"],
    deps = [
        "//kernels:error",
        "//kernels:solver",
        "//kernels/cpu",
        "//kernels/device",
    ],
)
