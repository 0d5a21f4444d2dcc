"""A run of faults, and a quiet run of the same messages."""

import random
import time
from contextlib import closing

from support import made_up_feed

from chaos.deployment import Deployment
from chaos.evidence import Evidence
from chaos.faults import FAULTS
from chaos.traffic import OWN_TOPIC, Traffic

BUSY = 200  # messages waiting before a fault may strike
ATTEMPTS = 5


def made_up_offers(products):
    return [(each, each["offer_id"]) for each in made_up_feed(products)]


class FaultRun:
    """The seed fixes the offers and the order of the faults. Where in the work each one lands is up to timing."""

    def __init__(self, labelled, *, seed, workers, faults, names=tuple(FAULTS)):
        self.pick, self.traffic, self.workers = random.Random(seed), Traffic(seed, with_verdicts=True), workers
        self._plan = self.pick.sample(names, min(faults, len(names)))
        self._plan += self.pick.choices(names, [FAULTS[name][1] for name in names], k=faults - len(self._plan))
        size = len(labelled) // (faults + 1) + 1
        self._waves = [labelled[start : start + size] for start in range(0, len(labelled), size)]
        self.sent, self.struck, self.held_back = [], [], None

    def __call__(self, folder, batch_size):
        with closing(Deployment(folder, batch_size)) as self.site:
            for _ in range(self.workers):
                self.site.start_worker()
            self.send(self.traffic.wave(self._waves.pop(0)))
            for name in self._plan:
                assert any(self._strike(name) for _ in range(ATTEMPTS)), f"{name} never met unfinished work"
            while self._waves:
                self.send(self.traffic.wave(self._waves.pop(0)))
            return self._evidence(self.site)

    def quietly(self, folder, batch_size):
        """One worker. Verdicts wait for the offers that were sent before them."""
        with closing(Deployment(folder, batch_size)) as site:
            site.start_worker()
            for messages in self.sent:
                site.send(messages)
                site.wait(lambda: not site.unfinished()[0])
            return self._evidence(site)

    def _evidence(self, site):
        return Evidence(*site.at_rest(), self.traffic.together, self.traffic.apart)

    def _strike(self, name):
        """A fault counts only if work is unfinished once it has struck."""
        with FAULTS[name][0](self):
            unread, unsent = self.site.unfinished()
        if unread or unsent:
            self.struck.append((name, unread, unsent))
        number = len(self.struck) if unread or unsent else "-"
        print(f"{time.strftime('%X')} {number:>3} {name:<17} {unread:>6} unread {unsent:>6} unsent", flush=True)
        return unread or unsent

    def send(self, messages):
        if self.held_back is not None:
            self.held_back += [each for each in messages if each[0] == OWN_TOPIC]
            messages = [each for each in messages if each[0] != OWN_TOPIC]
        self.site.send(messages)
        self.sent.append(messages)

    def sleep(self, seconds):
        time.sleep(self.pick.uniform(0, seconds))

    def load(self, until=lambda: True):
        """Returns at a random moment in the work, once the workers have got over the last fault."""
        backlog = self.site.unfinished()[0]
        self.site.wait(lambda: self.site.unfinished()[0] < max(backlog, 1))
        if self._waves:
            self.send(self.traffic.wave(self._waves.pop(0)))
        self.sleep(0.3)

        def busy():
            met, size = until(), BUSY
            while self.site.unfinished()[0] < BUSY:
                size *= 2
                self.send(self.traffic.filler(size))
            return met

        self.site.wait(busy)
