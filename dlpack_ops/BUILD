package(default_visibility = [
    "//dlpack_ops:__subpackages__",
    "//examples:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//tuner:__subpackages__",
])

exports_files(["dlpack_ops.h"])

genrule(
    name = "shipped",
    srcs = ["shipped.txt"],
    outs = ["shipped_bytes.c"],
    cmd = """{
        echo 'const unsigned char dlo_shipped_bytes[] = {'
        od -An -v -tu1 $< | sed -E 's/[0-9]+/&,/g'
        echo '0};'
    } > $@""",
)

cc_library(
    name = "dlpack_ops",
    srcs = glob(
        [
            "*.c",
            "ops/*",
        ],
    ) + [":shipped"],
    hdrs = glob(["*.h"]),
    linkstatic = True,  # Its own shared library would have the name of the one below.
    deps = [
        "//db",
        "//kernels:error",
        "//kernels:solver",
        "//kernels/chebyshev",
        "//kernels/copy",
        "//kernels/cpu",
        "//kernels/cuda:driver",
        "//kernels/encoding",
        "//kernels/freq_encode",
        "//kernels/has_element",
        "//kernels/lazy_kbest",
        "//kernels/moments",
        "//kernels/pairs",
        "//kernels/scatter",
        "//kernels/sum",
        "//kernels/topk",
        "@dlpack",
    ],
    alwayslink = True,
)

# The command and the Python extension link to it too, so that the kernels ship once.
cc_shared_library(
    name = "shared",
    additional_linker_inputs = ["exports.lds"],
    exports_filter = [
        "//db:__subpackages__",
        "//kernels:__subpackages__",
    ],
    shared_lib_name = "libdlpack_ops.so",
    user_link_flags = [
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-Bsymbolic-functions",
        "-Wl,-soname,libdlpack_ops.so",
        "-Wl,-z,defs",
        "-Wl,-z,nodelete",  # The CPU workers outlive a dlclose.
    ],
    deps = [":dlpack_ops"],
)
