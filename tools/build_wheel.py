"""Build a wheel that holds the bundled kernels, compiled for a common level of this kind of processor."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from svmstruct.compiled import prebuilt
from svmstruct.loading.plugins import installed

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ["svmstruct", "plugins", "pyproject.toml", "README.md", "LICENSE"]


def python(*arguments: object, **environment: str) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, env=os.environ | environment)


def compile_kernels(cache: Path) -> None:
    level = prebuilt.levels()[0]
    print(f"compiling for {level}", flush=True)
    settings = {"NUMBA_CACHE_DIR": str(cache), "NUMBA_CPU_NAME": level, "NUMBA_CPU_FEATURES": ""}
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        list(pool.map(lambda name: python("-m", "svmstruct", "compile", "--plugin", name, **settings), installed()))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cache, tree, plain = (Path(scratch, name) for name in ("cache", "tree", "plain"))
        compile_kernels(cache)
        # A copy is packed, so that no compiled file lands in the checkout.
        tree.mkdir()
        for source in (ROOT / name for name in SOURCES):
            if source.is_dir():
                shutil.copytree(source, tree / source.name, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(source, tree)
        kernels = tree / prebuilt.FOLDER.resolve().relative_to(ROOT)
        kernels.mkdir()
        for file in cache.rglob("*.kernel"):
            shutil.copy(file, kernels)
        python("-m", "build", "--wheel", "--outdir", plain, tree)
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        python("-m", "wheel", "tags", "--remove", "--platform-tag", platform, *plain.glob("*.whl"))
        (ROOT / "dist").mkdir(exist_ok=True)
        for wheel in plain.glob("*.whl"):
            print("built", shutil.copy(wheel, ROOT / "dist"))


if __name__ == "__main__":
    main()
