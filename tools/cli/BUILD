cc_library(
    name = "commands",
    srcs = glob(
        ["*.c"],
        exclude = ["main.c"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//db",
        "//dlpack_ops",
        "//kernels:error",
        "//kernels/cuda:driver",
        "//tuner",
        "//tuner/check",
    ],
)

cc_binary(
    name = "dlpack-ops",
    srcs = ["main.c"],
    dynamic_deps = ["//dlpack_ops:shared"],
    linkopts = ["-Wl,-rpath,$$ORIGIN/../lib"],
    visibility = ["//visibility:public"],
    deps = [":commands"],
)
