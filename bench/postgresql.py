"""A PostgreSQL with its default settings, on the loopback interface."""

import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from installing import install_conda_environment
from servers import find_free_port


@contextmanager
def postgresql() -> Iterator[str]:
    """Yields its JDBC URL."""
    home, port, password = install_conda_environment("postgresql"), find_free_port(), secrets.token_hex()
    # It refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="layby-postgresql.") as name:
        directory = Path(name)
        if user:
            shutil.chown(directory, user)
            # The checkout may be closed to other users.
            home = shutil.copytree(home, directory / "home", symlinks=True)

        def call(program: str, *arguments: str) -> None:
            command = [str(home / "bin" / program), "--pgdata=data", *arguments]
            subprocess.run(command, cwd=directory, user=user, stdout=subprocess.DEVNULL, check=True)

        (directory / "password").write_text(password)
        call("initdb", "--username=bench", "--pwfile=password", "--auth=scram-sha-256", "--locale=C", "--encoding=UTF8")
        call("pg_ctl", "start", "--log=log", f"--options=-h 127.0.0.1 -p {port} -k ''")
        try:
            yield f"jdbc:postgresql://127.0.0.1:{port}/postgres?user=bench&password={password}"
        finally:
            call("pg_ctl", "stop", "--mode=immediate")
