# The build file of a repository whose path is an installed prefix.
cc_library(
    name = "dlpack_ops",
    srcs = ["lib/libdlpack_ops.so"],
    hdrs = [
        "include/dlpack/dlpack.h",
        "include/dlpack_ops/dlpack_ops.h",
    ],
    includes = ["include"],
    visibility = ["//visibility:public"],
)
