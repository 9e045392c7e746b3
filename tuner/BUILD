cc_library(
    name = "tuner",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//dlpack_ops/python:__pkg__",
        "//tests:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//db",
        "//dlpack_ops",
        "//kernels:error",
        "//kernels/cpu",
        "//kernels/cuda:driver",
        "//tuner/check",
    ],
)
