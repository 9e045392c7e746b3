# The rest of this folder is Python, which `tools/dev bench` runs in place.
cc_binary(
    name = "launch_cost",
    srcs = ["launch_cost.c"],
    dynamic_deps = ["//dlpack_ops:shared"],
    linkopts = [
        "-ldl",
        "-Wl,-rpath,$$ORIGIN/../lib",
    ],
    deps = [
        "//dlpack_ops",
        "@cuda//:headers",
    ],
)
