"""Clients that retry, and a server killed under them: briefly in a test, at length in benchmarks/service.py."""

import http.client
import itertools
import json
import logging
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import NamedTuple

import numpy as np

import sidebandit as sb
from sidebandit.server import forking
from sidebandit.server.running import run
from sidebandit.server.settings import Settings

ACTIONS, DECISIONS = ["a", "b", "c"], "/api/experiments/killed/decisions"
PATIENCE = 120  # seconds


class Acknowledged(NamedTuple):
    key: str
    id: int
    action: str
    readings: dict
    asked_at: float  # when the attempt that was answered began
    told_at: float


class Survived(NamedTuple):
    decisions: int
    cut_off: int  # requests that a kill left without a reply
    stored_already: int  # of those, the ones that were committed, so that the retry had to count as a repeat


class Crowd:
    def __init__(self, port):
        self.port, self.acknowledged, self.cut_off, self.stop = port, [], [], threading.Event()

    def decide(self, client):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            for turn in itertools.takewhile(lambda _: not self.stop.is_set(), itertools.count()):
                rng = random.Random(key := f"{client} {turn}")
                readings = {action: rng.gauss(place / 20, 1) for place, action in enumerate(ACTIONS)}
                decision, asked_at = self.insist(connection, "POST", DECISIONS, {"key": key})
                _, told_at = self.insist(connection, "PUT", f"{DECISIONS}/{decision['id']}", {"readings": readings})
                self.acknowledged.append(Acknowledged(key, *decision.values(), readings, asked_at, told_at))

    def insist(self, connection, method, path, body):
        deadline = time.time() + PATIENCE
        while (began := time.time()) < deadline:
            try:
                connection.request(method, path, json.dumps(body).encode(), {"Content-Type": "application/json"})
                content = (reply := connection.getresponse()).read()
            except (ConnectionError, http.client.HTTPException) as error:
                if not isinstance(error, ConnectionRefusedError):
                    self.cut_off.append(path)
                connection.close()
                time.sleep(0.05)
            else:
                assert reply.status == 200, content
                return json.loads(content), began
        raise TimeoutError(path)


def survive_kills(database, port, kills, clients=16):
    sb.Experiment.create(database, "killed", sb.Feedback.full(ACTIONS, sigma=1), "thompson").close()
    crowd, rng = Crowd(port), random.Random(0)
    with restarting(database, port) as kill, ThreadPoolExecutor(clients) as pool:
        working = [pool.submit(crowd.decide, client) for client in range(clients)]
        try:
            for _ in range(kills):
                enough = len(crowd.acknowledged) + 2 * clients  # more than an earlier server can have answered
                while len(crowd.acknowledged) < enough and not any(each.done() for each in working):
                    time.sleep(0.01)
                time.sleep(rng.uniform(0, 0.1))
                kill()
        finally:
            crowd.stop.set()
        for each in working:
            each.result()
    with sb.Experiment.open(database, "killed") as experiment:
        return Survived(len(crowd.acknowledged), len(crowd.cut_off), check(experiment, crowd.acknowledged))


def check(experiment, acknowledged):
    """The log and the estimates hold what the clients were told, once. Returns how many retries were repeats."""
    done, log, status = sorted(acknowledged, key=lambda each: each.id), experiment.to_frame(), experiment.status()
    asks, tells = log[log.kind == "ask"], log[log.kind == "tell"].sort_values(["decision", "seen"])
    assert [each.id for each in done] == list(range(1, len(done) + 1))
    assert asks[["key", "decision", "action"]].to_numpy().tolist() == [list(each[:3]) for each in done]
    sent = [[each.id, *reading] for each in done for reading in each.readings.items()]
    assert tells[["decision", "seen", "value"]].to_numpy().tolist() == sent
    assert (status.asked, status.told, status.estimates["plays"].sum()) == (len(done),) * 3
    means = np.mean([list(each.readings.values()) for each in done], axis=0)
    np.testing.assert_allclose(status.estimates["mean"], means, atol=1e-12)
    np.testing.assert_allclose(status.estimates["se"], len(done) ** -0.5)
    assert experiment.rebuild()
    stored = [each.timestamp() for each in (*asks.time, *tells.drop_duplicates("decision").time)]
    began = [each.asked_at for each in done] + [each.told_at for each in done]
    return int((np.array(stored) + 0.001 < began).sum())  # the log's times are rounded to milliseconds


@contextmanager
def restarting(database, port):
    """Yields a function that kills the server, whereupon another starts.

    Each is forked, as long work is, from a process that has done the slow imports and has never opened the database.
    """
    servers = []

    def start():
        servers.append(forking.processes.Process(target=serve, args=(str(database), port)))
        servers[-1].start()

    def kill():
        servers[-1].kill()
        servers[-1].join()
        assert servers[-1].exitcode == -signal.SIGKILL, "The server ended by itself."

    start()
    try:
        yield lambda: (kill(), start())
    finally:
        kill()


def serve(database, port):
    logging.disable(logging.INFO)
    run(Settings(database), "127.0.0.1", port, 1, lambda _: None)
