"""A real `sidebandit serve` of our own, on loopback, for the tests and the service's benchmark."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import httpx2 as httpx
from support import free_port


class Serving:
    def __init__(self, database, *options, token=None, port=None, environment=None, folder=None, program=None):
        self.database, self.port, self.token = str(database), port or free_port(), token
        self.url = f"http://127.0.0.1:{self.port}"
        self.folder = folder
        self.command = [
            sys.executable,
            *(program or ["-m", "sidebandit"]),
            "serve",
            self.database,
            "--port",
            str(self.port),
            *options,
        ]
        self.environment = os.environ | {"SIDEBANDIT_TOKEN": token or ""} | (environment or {})
        self.output = tempfile.NamedTemporaryFile("a")  # noqa: SIM115 - it outlives each process
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            self.command,
            cwd=self.folder,
            env=self.environment,
            stdout=self.output,
            stderr=self.output,
            start_new_session=True,
        )
        deadline = time.monotonic() + 90
        with httpx.Client(timeout=5, trust_env=False) as client:
            while self.process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    return client.get(f"{self.url}/healthz")
                time.sleep(0.05)
        self.kill()
        raise RuntimeError(f"The server did not start:\n{self.log()}")

    def stop(self, how=signal.SIGTERM):
        """Returns the exit code."""
        self.process.send_signal(how)
        return self.process.wait(60)

    def kill(self):
        """With its workers, and without warning."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def log(self):
        with open(self.output.name) as file:  # noqa: PTH123
            return file.read()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
