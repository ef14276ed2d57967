"""What the figures were measured on, and the settings that would hold a contestant back."""

import os
import platform
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy  # noqa: F401 (It loads the BLAS that is described.)
import psutil
from threadpoolctl import threadpool_info

LIBRARIES = [
    *("numpy", "scipy", "numba", "polars", "scikit-learn", "statsmodels"),
    *("pykdtree", "faiss-cpu", "catboost", "lightgbm"),
]
# Variables that limit threads or vector instructions, or have source compiled at every start.
RESTRICTIONS = re.compile(
    r"(OMP|GOMP|KMP|MKL|OPENBLAS|GOTO|BLIS|FAISS)_|NPY_(DIS|EN)ABLE_CPU|POLARS_MAX_THREADS"
    r"|NUMBA_(CPU|NUM_THREADS|DISABLE|OPT|ENABLE_AVX)|LOKY_MAX_CPU_COUNT|PYTHONDONTWRITE"
)
# By the name in /proc/cpuinfo, widest first.
VECTOR_INSTRUCTIONS = {
    "avx512f": "AVX-512",
    "avx512_vnni": "VNNI",
    "avx2": "AVX2",
    "fma": "FMA",
    "sve": "SVE",
    "asimd": "NEON",
}
# What an OpenBLAS falls back to on a CPU that is newer than itself.
KERNELS_BEFORE_AVX2 = {"Katmai", "Prescott", "Core2", "Nehalem", "Barcelona", "Sandybridge"}


def unrestricted_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not RESTRICTIONS.match(name)}


def vector_instructions() -> list[str]:
    flags = Path("/proc/cpuinfo").read_text().split()
    return [name for flag, name in VECTOR_INSTRUCTIONS.items() if flag in flags]


def help_openblas_choose() -> None:
    """Before importing a peer whose own OpenBLAS is too old to recognise the CPU."""
    if "AVX2" in (instructions := vector_instructions()):
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX" if "AVX-512" in instructions else "Haswell"


def check_blas_kernels() -> None:
    for blas in _blas_libraries():
        is_behind = blas["architecture"] in KERNELS_BEFORE_AVX2 and "AVX2" in vector_instructions()
        assert not is_behind, f"{blas['filepath']} is held to its {blas['architecture']} kernel"


def describe() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    cores = f"{len(os.sched_getaffinity(0))} cores of {''.join(processor) or platform.machine()}"
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    kernels = {f"{b['internal_api']}'s {b['architecture']} kernel" for b in _blas_libraries()}
    software = [f"Python {platform.python_version()}"]
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            software.append(f"{name} {version(name)}")
    return (
        f"{cores} ({', '.join(vector_instructions())}) with {memory}, "
        f"on {' and '.join(sorted(kernels)).replace('openblas', 'OpenBLAS')}, "
        f"under {', '.join(software)}"
    )


def _blas_libraries() -> list[dict[str, str]]:
    found = threadpool_info()
    return [{"architecture": "default"} | each for each in found if each["user_api"] == "blas"]
