"""Seeded input: offers, changes to them, junk, verdicts, and planted offers whose right products are known."""

import json
import random
from itertools import count

from chaos.evidence import named

OWN_TOPIC = "offers.planted-0"
PLANTED_SHOPS = 10


class Traffic:
    """Each method returns messages as (topic, key, value)."""

    def __init__(self, seed, with_verdicts):
        self._pick, self._clock = random.Random(seed), count(1_700_000_000)
        self._with_verdicts = with_verdicts
        self._sent, self._by_label, self._judged, self._planted = [], {}, [], []
        self.labels, self.together, self.apart = {}, [], []

    def wave(self, labelled):
        """For every five new offers, about one other message."""
        messages = self._verdicts(len(labelled) // 100 + 1) if self._with_verdicts and self._sent else []
        for fields, label in labelled:
            self._sent.append(dict(fields))
            self._by_label.setdefault(label, []).append(named(fields))
            self.labels[named(fields)] = label
            messages.append(self._offer(fields))
            if self._pick.random() < 0.2:
                messages += self._change()
        junk = [
            b"\xff%d" % next(self._clock),
            b"[%d" % next(self._clock),
            json.dumps({"shop": "junk", "offer_id": next(self._clock)}).encode(),
        ]
        return [*messages, ("offers", None, self._pick.choice(junk)), *self.planted()]

    def filler(self, size):
        """Changes of price alone, to keep the workers busy."""
        return [self._offer(self._repriced(each)) for each in self._pick.choices(self._sent, k=size)]

    def versions_of_one_offer(self, size):
        """Of a new offer on the shop's own topic, so all in one partition."""
        fields = {"shop": OWN_TOPIC.partition(".")[2], "offer_id": f"v{next(self._clock)}", "title": self._word()}
        return [self._offer(fields | {"price": 10 + number}) for number in range(size)]

    def planted(self):
        """At once: ten shops with one product, and two capacities that race for a third, vague offer.

        An earlier product gains an offer too, which has to be found in the index.
        """
        number = len(self.apart)
        # Without a model code, only the vectors can bring the offers together.
        title = f"{self._word()} {self._word()} {self._word()}" + f" QX-{7001 + 13 * number}" * (number % 2)
        duplicates = [
            {"shop": f"planted-{shop}", "offer_id": f"t{number}", "title": title} for shop in range(PLANTED_SHOPS)
        ]
        self.together.append([named(each) for each in duplicates])
        self._planted.append(title)
        earlier = self._pick.randrange(len(self._planted))
        late = {"shop": f"late-{number}", "offer_id": "1", "title": self._planted[earlier]}
        self.together[earlier].append(named(late))
        phone = f"{self._word()} {self._word()} ZP-{3001 + 17 * number} smartphone"
        racers = [
            {"shop": f"planted-{shop}", "offer_id": f"r{number}", "title": phone + capacity}
            for shop, capacity in enumerate(("", " 128GB", " 256GB"))
        ]
        self.apart.append((named(racers[1]), named(racers[2])))
        return [self._offer(each) for each in (*duplicates, late, *racers)]

    def _word(self):
        return "".join(self._pick.choice("bdfgklmnprstvz") + self._pick.choice("aeiou") for _ in range(4))

    def _offer(self, fields, moment=None):
        value = json.dumps(fields | {"updated_at": moment or next(self._clock)}).encode()
        shop, offer_id = named(fields)
        if f"offers.{shop}" == OWN_TOPIC:
            return OWN_TOPIC, offer_id.encode(), value
        return "offers", f"{shop.replace('%', '%25').replace('/', '%2F')}/{offer_id}".encode(), value

    def _repriced(self, fields):
        if isinstance(fields.get("price"), int | float):
            fields["price"] = round(fields["price"] * self._pick.uniform(0.97, 1.03), 2)
        fields["availability"] = f"{self._pick.randrange(100)} in stock"
        return fields

    def _change(self):
        """Half are to a recent offer, so that its versions are in flight together."""
        fields = self._pick.choice(self._sent[-self._pick.choice([20, len(self._sent)]) :])
        retitled = fields | {"title": f"{fields['title']} - sale"}
        topic, key, _ = self._offer(fields)
        return self._pick.choice(
            [
                lambda: [self._offer(self._repriced(fields))],
                lambda: [self._offer(fields)],
                lambda: [self._offer(retitled)],
                lambda: [self._offer(retitled), self._offer(fields)],
                lambda: [self._offer(retitled, moment=1)],
                lambda: [self._offer(fields | {"deleted": True})],
                lambda: [(topic, key, None), self._offer(fields)],
            ]
        )()

    def _verdicts(self, size):
        """True to the labels, on offers of earlier waves; then a retraction, a contradiction, and two of no use."""
        answers = []
        for _ in range(size):
            one, other = (named(self._pick.choice(self._sent)) for _ in range(2))
            duplicate = self._pick.choice(self._by_label[self.labels[one]])
            answers += [
                (one, each, self.labels[one] == self.labels[each]) for each in (duplicate, other) if each != one
            ]
        self._judged += answers
        if self._judged:
            answers.append((*self._pick.choice(self._judged)[:2], None))
        if len(group := self._by_label[self.labels[one]]) > 2:
            a, b, c = self._pick.sample(group, 3)
            # Wrong, so that it splits a product; then taken back, put right, and contradicted.
            answers += [(a, b, False), (a, b, None), (a, b, True), (b, c, True), (a, c, False)]
        answers += [(one, ("nobody", str(next(self._clock))), True), (one, one, True)]
        return [("verdicts", b"one partition", _verdict(*each)) for each in answers]


def _verdict(left, right, same):
    left, right = ({"shop": shop, "offer_id": offer_id} for shop, offer_id in (left, right))
    return json.dumps({"left": left, "right": right, "same": same, "reviewer": "fault run"}).encode()
