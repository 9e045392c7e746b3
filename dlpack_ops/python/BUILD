cc_binary(
    name = "_native.abi3.so",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    additional_linker_inputs = ["exports.lds"],
    dynamic_deps = ["//dlpack_ops:shared"],
    linkopts = [
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-rpath,$$ORIGIN/lib",
    ],
    linkshared = True,
    deps = [
        "//dlpack_ops",
        "//dlpack_ops/xla",
        "//tuner",
        "@python//:headers",
    ],
)
