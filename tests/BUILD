cc_library(
    name = "support",
    testonly = True,
    srcs = [
        "cases.cc",
        "families.cc",
        "gpu.cc",
        "plans.cc",
        "tensor.cc",
    ],
    hdrs = [
        "cases.h",
        "families.h",
        "gpu.h",
        "plans.h",
        "random.h",
        "tensor.h",
    ],
    visibility = [":__subpackages__"],
    deps = [
        "//dlpack_ops",
        "//kernels:error",
        "//kernels/cpu",
        "//kernels/cuda:driver",
        "//tuner/check",
        "@gtest//:gtest_main",
    ],
)

cc_test(
    name = "conformance_test",
    srcs = ["conformance_test.cc"],
    shard_count = 2,
    deps = [":support"],
)

# One program, since each pays for starting CUDA.
cc_test(
    name = "api_test",
    srcs = [
        "answers_test.cc",
        "checker_test.cc",
        "huge_test.cc",
        "refusals_test.cc",
        "streams_test.cc",
    ],
    deps = [
        ":support",
        "//kernels/topk",
    ],
)

genrule(
    name = "fatbin_entries",
    srcs = ["//kernels/%s:%s_fatbin" % (family, family) for family in [
        "chebyshev",
        "copy",
        "encoding",
        "freq_encode",
        "has_element",
        "lazy_kbest",
        "moments",
        "pairs",
        "scatter",
        "sum",
        "topk",
    ]],
    outs = ["fatbin_entries.txt"],
    cmd = """for fatbin in $(SRCS); do
        echo Family $$(basename $$fatbin .fatbin)
        $(location @cuobjdump) --dump-resource-usage $$fatbin
    done > $@""",
    tools = ["@cuobjdump"],
)

cc_test(
    name = "launch_test",
    srcs = ["launch_test.cc"],
    data = [":fatbin_entries"],
    deps = [
        ":support",
        "//kernels/copy",
        "//kernels/encoding",
        "//kernels/reduce",
        "//kernels/topk",
    ],
)

cc_test(
    name = "cpu_pool_test",
    srcs = ["cpu_pool_test.cc"],
    deps = [
        "//kernels/cpu",
        "@gtest//:gtest_main",
    ],
)
