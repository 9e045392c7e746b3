"""Hatchling's build hook: has Bazel build the package, and puts it in the wheel."""

import re
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def least_glibc(package: Path) -> int:
    """The minor version that the binaries' symbols ask for. They need no other library."""
    binaries = [*package.glob("bin/*"), *package.rglob("*.so")]
    versions = (re.findall(rb"GLIBC_2\.(\d+)", binary.read_bytes()) for binary in binaries)
    return max(int(minor) for found in versions for minor in found)


class BazelHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("dlpack_ops has no editable install: use `tools/dev python`")
        root = Path(self.root)
        staged = root / "out" / "wheel"
        subprocess.run([root / "tools" / "dev", "stage", staged, "--config=all_gpus"], check=True)
        build_data["pure_python"] = False
        package = staged / "python" / "dlpack_ops"
        build_data["tag"] = f"cp310-abi3-manylinux_2_{least_glibc(package)}_x86_64"
        build_data["force_include"][str(package)] = "dlpack_ops"
