cc_library(
    name = "target",
    testonly = True,
    srcs = [
        "bytes.h",
        "descriptors.cc",
        "words.cc",
    ],
    linkopts = ["-Wl,--wrap=exit"],
    deps = [
        "//tests:support",
        "//tools/cli:commands",
    ],
    alwayslink = True,
)

# Seeded random inputs, without libFuzzer.
cc_test(
    name = "fuzz_test",
    srcs = ["fuzz_test.cc"],
    deps = [":target"],
)

# `tools/dev fuzz` runs it.
cc_binary(
    name = "fuzzer",
    testonly = True,
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [":target"],
)
