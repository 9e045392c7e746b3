package(default_visibility = ["//tests:__subpackages__"])

# All that a user has: the public header and the shared library.
cc_library(
    name = "installed",
    srcs = ["//dlpack_ops:shared"],
    hdrs = ["//dlpack_ops:dlpack_ops.h"],
    deps = ["@dlpack"],
)

cc_binary(
    name = "cpu",
    srcs = ["cpu.c"],
    copts = ["-I."],
    deps = [":installed"],
)

cc_binary(
    name = "gpu",
    srcs = ["gpu.c"],
    copts = ["-I."],
    deps = [
        ":installed",
        "@cuda//:runtime",
    ],
)
