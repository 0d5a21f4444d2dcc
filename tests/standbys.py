"""PostgreSQL servers beside the stack's own, to fail over to."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
from support import eventually

STACK_PORT, FIRST_PORT, STANDBY_PORT = 5432, 21432, 21433
_AS_OWNER = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}  # it refuses to run as root


def ask(port, statement):
    with psycopg.connect(f"postgresql://postgres@127.0.0.1:{port}/postgres", autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def configure(port, name, value):
    ask(port, f"ALTER SYSTEM SET {name} = '{value}'")
    ask(port, "SELECT pg_reload_conf()")


def wait_for_standby(port, state="async"):
    query = f"SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming' AND sync_state = '{state}'"
    eventually(lambda: ask(port, query))


def promote(port):
    assert ask(port, "SELECT NOT pg_is_in_recovery() OR pg_promote()")


class Server:
    def __init__(self, folder, port):
        self.port, self._folder = port, folder
        self._programs = Path(ask(STACK_PORT, "SELECT setting FROM pg_config WHERE name = 'BINDIR'"))

    def run(self, program, *arguments, check=True):
        command = [self._programs / program, "--pgdata", self._folder / "data", *arguments]
        subprocess.run(command, cwd=self._folder, check=check, stdout=subprocess.DEVNULL, **_AS_OWNER)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self.run("pg_ctl", "start", "--log=log", "--options", f"{options} -c dynamic_shared_memory_type=mmap")

    def crash(self, check=True):
        self.run("pg_ctl", "stop", "--mode=immediate", check=check)


@contextmanager
def started(port, standby_of=None):
    folder = Path(tempfile.mkdtemp(prefix="offermatch-postgres-", dir="/var/tmp"))
    if _AS_OWNER:
        shutil.chown(folder, "nobody")
    server = Server(folder, port)
    try:
        if standby_of:
            source = f"--dbname=host=127.0.0.1 port={standby_of} user=postgres"
            server.run("pg_basebackup", source, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
        else:
            server.run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync")
        server.start()
        yield server
    finally:
        if (folder / "data/postmaster.pid").exists():
            server.crash(check=False)
        shutil.rmtree(folder)
