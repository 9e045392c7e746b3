cc_library(
    name = "db",
    srcs = [
        "file.c",
        "file.h",
        "path.c",
        "read.c",
        "schema.c",
        "schema.h",
        "write.c",
    ],
    hdrs = [
        "db.h",
        "path.h",
    ],
    visibility = [
        "//dlpack_ops:__subpackages__",
        "//tests:__subpackages__",
        "//tools:__subpackages__",
        "//tuner:__subpackages__",
    ],
    deps = ["@sqlite"],
)
