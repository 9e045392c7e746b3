"""Compiles a family's device code to a fatbin and embeds it in a C library."""

load("@cuda//:toolkit.bzl", "HOST_COMPILER", "NVCC", "NVCC_VERSION")

_ArchsInfo = provider("The GPU architectures to compile for.", fields = ["names"])

cuda_archs = rule(
    implementation = lambda ctx: _ArchsInfo(names = ctx.build_setting_value),
    build_setting = config.string_list(flag = True),
)

def _fatbin(ctx):
    fatbin = ctx.actions.declare_file(ctx.label.name.removesuffix("_fatbin") + ".fatbin")
    context = cc_common.merge_cc_infos(
        cc_infos = [dep[CcInfo] for dep in ctx.attr.deps],
    ).compilation_context
    args = ctx.actions.args()
    args.add_all(["--fatbin", "-std=c++17", "-O3", "--compress-mode=size", "--threads=0"])
    args.add_all(["-Werror=all-warnings", "-ccbin", HOST_COMPILER, "-I."])
    for arch in ctx.attr._archs[_ArchsInfo].names:
        args.add("-gencode=arch=%s,code=%s" % (arch.replace("sm_", "compute_"), arch))
    args.add_all(context.system_includes, before_each = "-isystem")
    args.add_all(context.defines, format_each = "-D%s")
    args.add_all([ctx.file.src, "-o", fatbin])
    ctx.actions.run(
        executable = NVCC,
        arguments = [args],
        inputs = depset([ctx.file.src] + ctx.files.hdrs, transitive = [context.headers]),
        outputs = [fatbin],
        # The toolkit is not a declared input; its version stands for it in the cache key.
        env = {"NVCC_VERSION": NVCC_VERSION, "PATH": "/usr/bin:/bin"},
        mnemonic = "Nvcc",
        progress_message = "Compiling %{output}",
    )
    return DefaultInfo(files = depset([fatbin]))

fatbin = rule(
    implementation = _fatbin,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "hdrs": attr.label_list(allow_files = True),
        "src": attr.label(allow_single_file = [".cu"], mandatory = True),
        "_archs": attr.label(default = ":cuda_archs"),
    },
)

_KernelSourcesInfo = provider("The sources under kernels/ that a target uses.", fields = ["files"])

def _kernel_sources(_target, ctx):
    own = [
        file
        for attribute in ["srcs", "hdrs", "textual_hdrs"]
        for file in getattr(ctx.rule.files, attribute, [])
        if file.short_path.startswith("kernels/") and file.is_source
    ]
    inherited = [dep[_KernelSourcesInfo].files for dep in getattr(ctx.rule.attr, "deps", [])]
    return [_KernelSourcesInfo(files = depset(own, transitive = inherited))]

_kernel_sources_aspect = aspect(implementation = _kernel_sources, attr_aspects = ["deps"])

def _module_source(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".c")
    sources = depset(
        ctx.files.srcs,
        transitive = [dep[_KernelSourcesInfo].files for dep in ctx.attr.deps],
    ).to_list()
    ctx.actions.run(
        executable = ctx.file._script,
        arguments = [output.path, ctx.attr.family, ctx.file.fatbin.path] +
                    sorted([source.path for source in sources]),
        inputs = [ctx.file.fatbin] + sources,
        outputs = [output],
        mnemonic = "EmbedFatbin",
        use_default_shell_env = True,
    )
    return DefaultInfo(files = depset([output]))

_module = rule(
    implementation = _module_source,
    attrs = {
        "deps": attr.label_list(aspects = [_kernel_sources_aspect]),
        "family": attr.string(mandatory = True),
        "fatbin": attr.label(allow_single_file = True, mandatory = True),
        "srcs": attr.label_list(allow_files = True),
        "_script": attr.label(default = ":embed_fatbin.sh", allow_single_file = True),
    },
)

def kernel_family(name, deps, hdrs = None, srcs = None, visibility = ["//kernels:users"]):
    """A cc_library that also defines `dlo_<name>_module`, holding the fatbin of `<name>.cu`.

    The module's source hash covers its own files and those of `deps` under kernels/.

    Args:
      name: the family's name.
      deps: cc_library targets, seen by host and device code. They must provide kernels/module.h.
      hdrs: headers seen by both and by dependents; by default `<name>.h`.
      srcs: the host sources; by default the package's other C files.
      visibility: of the library and of `<name>_fatbin`.
    """
    hdrs = hdrs or [name + ".h"]
    if srcs == None:
        srcs = native.glob(["*.c", "*.h", "*.inc"], exclude = hdrs, allow_empty = True)
    device_hdrs = native.glob(["*.cuh"], allow_empty = True)
    fatbin(
        name = name + "_fatbin",
        src = name + ".cu",
        hdrs = device_hdrs + hdrs,
        deps = deps,
        visibility = visibility,
    )
    _module(
        name = name + "_module",
        family = name,
        fatbin = name + "_fatbin",
        srcs = [name + ".cu"] + device_hdrs + srcs + hdrs,
        deps = deps,
    )
    native.cc_library(
        name = name,
        srcs = srcs + [name + "_module"],
        hdrs = hdrs,
        deps = deps,
        visibility = visibility,
    )
