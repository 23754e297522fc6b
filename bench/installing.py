"""Installs the peers into .toolchain, from their recipes in bench/peers."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

from harness import RESULTS, ROOT, MissingPeerError

PEERS = ROOT / "bench" / "peers"


def install(name: str, recipe: Path) -> Path:
    directory = (ROOT / ".toolchain" / name).resolve()
    if subprocess.call([ROOT / "scripts" / "provide", directory, recipe]) != 0:
        raise MissingPeerError(f"{recipe.relative_to(ROOT)} could not be installed")
    return directory


def install_conda_environment(name: str) -> Path:
    """Returns the prefix of the environment NAME.yml."""
    return install(name, PEERS / f"{name}.yml")


@functools.cache
def compile_java_peer(name: str) -> tuple[str, ...]:
    """Compiles the directory NAME against the jars of its pom.xml. Returns the command that runs one of its classes."""
    jars, classes = install(f"{name}-peer", PEERS / name / "pom.xml") / "*", RESULTS / "classes" / name
    path = subprocess.check_output([ROOT / "scripts" / "java-path"], text=True).strip()
    sources = [*PEERS.glob("*.java"), *(PEERS / name).glob("*.java")]
    javac = ["javac", "-Xlint:all", "-Werror", "-cp", str(jars), "-d", str(classes), *map(str, sources)]
    subprocess.run(javac, env={**os.environ, "PATH": path}, check=True)
    return str(shutil.which("java", path=path)), "-cp", f"{classes}{os.pathsep}{jars}"
