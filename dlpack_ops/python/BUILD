cc_binary(
    name = "_native.abi3.so",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    linkopts = ["-Wl,--version-script=$(location exports.lds)"],
    linkshared = True,
    deps = [
        "exports.lds",
        "//dlpack_ops",
        "//dlpack_ops/xla",
        "//tuner",
        "@python//:headers",
    ],
)
