"""Builds the C extension: in parallel, only what changed, and `csrc/kernels/simd/` once for each instruction set."""

import importlib.metadata
import os
import platform
import shutil
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCES = sorted(Path("csrc").rglob("*.c"))
SIMD = Path("csrc/kernels/simd")
BINDINGS = Path("csrc/python")
OPENBLAS_NAME, BUNDLED_NAME = "libscipy_openblas.so", "libtfcompat_blas.so"

# These come after Python's own flags. None of them changes what IEEE arithmetic gives, but for fusing a * b + c.
FLAGS = [
    *("-std=c11", "-D_GNU_SOURCE", "-Icsrc", "-O3", "-g0", "-fPIC", "-pthread", "-fvisibility=hidden"),
    *("-fwrapv", "-fno-strict-aliasing", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast"),
    *("-Wall", "-Wextra", "-Wno-unused-parameter", "-Wno-missing-field-initializers", "-Wno-psabi"),
]
AVX2 = ["-mavx2", "-mfma", "-mf16c", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"]
INSTRUCTION_SETS = {"baseline": ["-DVECTOR_BYTES=16"]}
if platform.machine() == "x86_64":
    INSTRUCTION_SETS["avx2"] = ["-DVECTOR_BYTES=32", *AVX2]
    INSTRUCTION_SETS["avx512"] = ["-DVECTOR_BYTES=64", *AVX512]


def variants(source: Path) -> dict[str, list[str]]:
    """Maps the suffix of each object file made from `source` to its own flags."""
    if SIMD in source.parents:
        return {f".{isa}.o": [f"-DISA_SUFFIX={isa}", *flags] for isa, flags in INSTRUCTION_SETS.items()}
    if BINDINGS in source.parents:
        return {".o": ["-isystem", sysconfig.get_path("include"), "-isystem", numpy.get_include()]}
    return {".o": []}


def compile_if_stale(command: list[str], target: Path) -> None:
    """Runs `command` unless it already made `target` from the present source and headers."""
    rule, record = target.with_suffix(".d"), target.with_suffix(".command")
    if target.exists() and record.exists() and record.read_text() == repr(command):
        inputs = [Path(word) for word in rule.read_text().partition(":")[2].split() if word != "\\"]
        if all(path.exists() and path.stat().st_mtime < target.stat().st_mtime for path in inputs):
            return
    target.parent.mkdir(parents=True, exist_ok=True)
    record.unlink(missing_ok=True)
    subprocess.run([*command, "-MMD", "-MF", str(rule), "-o", str(target)], check=True)
    record.write_text(repr(command))


def bundle_openblas(folder: Path) -> None:
    """Copies OpenBLAS out of its wheel, with any libraries that it loads."""
    folder.mkdir(parents=True, exist_ok=True)
    files = importlib.metadata.files("scipy-openblas32") or []
    libraries = {file.name: file for file in files if ".so" in file.suffixes}
    # Under its own file name and SONAME, threadpoolctl and the dynamic linker would take it for SciPy's copy.
    old, new = (name.encode().ljust(len(OPENBLAS_NAME) + 1, b"\0") for name in (OPENBLAS_NAME, BUNDLED_NAME))
    (folder / BUNDLED_NAME).unlink(missing_ok=True)
    (folder / BUNDLED_NAME).write_bytes(libraries.pop(OPENBLAS_NAME).read_binary().replace(old, new))
    for name, file in libraries.items():
        shutil.copy2(file.locate(), folder / name)


class BuildExtension(build_ext):
    def build_extension(self, ext: Extension) -> None:
        extra_flags = os.environ.get("CFLAGS", "").split()
        commands = {
            Path(self.build_temp, source).with_suffix(suffix): [
                *self.compiler.compiler_so,
                *(*FLAGS, *flags, *extra_flags, "-c", str(source)),
            ]
            for source in SOURCES
            for suffix, flags in variants(source).items()
        }
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(compile_if_stale, commands.values(), commands))
        self.compiler.force = True
        self.compiler.link_shared_object(
            [str(target) for target in commands],
            self.get_ext_fullpath(ext.name),
            libraries=["m", "dl"],
            extra_postargs=["-pthread"],
        )

    def run(self) -> None:
        super().run()
        bundle_openblas(Path(self.get_ext_fullpath("tfcompat._core")).parent / "_openblas")


if __name__ == "__main__":
    setup(
        ext_modules=[Extension("tfcompat._core", [str(source) for source in SOURCES])],
        cmdclass={"build_ext": BuildExtension},
    )
