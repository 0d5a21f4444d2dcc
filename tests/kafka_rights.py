"""Gives Kafka users exactly the rights that docs/security.md lists. Run inside a secured stack, with its password."""

import base64
import json
import re
import sys
import time

from confluent_kafka import admin
from support import ROOT, eventually

from offermatch.streams.topics import Cluster

SHOP = "volt"
USERS = {"A worker": "worker", "A shop": SHOP, "A reviewer": "reviewer"}
UNABLE_TO_READ_BACK = "write-only"  # a worker without Read on the output topics
_KINDS = {"Topic": "TOPIC", "Group": "GROUP", "Transactional id": "TRANSACTIONAL_ID"}


def documented_rights():
    """As (user, operation, kind of resource, name)."""
    section = (ROOT / "docs/security.md").read_text().partition("### Kafka rights")[2].partition("\n#")[0]
    for line in section.splitlines():
        if line.startswith("| A "):
            who, operation, kind, names = (cell.strip() for cell in line.split("|")[1:5])
            for name in re.findall(r"`(.+?)`", names):
                yield USERS[who], operation, _KINDS[kind], name.replace("<shop>", SHOP)


def unsigned_token(user, seconds):
    parts = {"alg": "none"}, {"sub": user, "iat": int(time.time()) - 600, "exp": int(time.time()) + seconds}
    return "".join(base64.urlsafe_b64encode(json.dumps(each).encode()).decode().rstrip("=") + "." for each in parts)


def binding(cluster, user, operation, kind, name):
    pattern = admin.ResourcePatternType["PREFIXED" if name.endswith("*") else "LITERAL"]
    allowed = admin.AclOperation[operation.upper()], admin.AclPermissionType.ALLOW
    resource = admin.ResourceType[kind], cluster.topic(name.removesuffix("*")), pattern
    return admin.AclBinding(*resource, f"User:{user}", "*", *allowed)


def grant(password):
    cluster = Cluster("127.0.0.1:9092", "offermatch.")  # the listener that asks for no proof
    client, rights = admin.AdminClient(cluster.client_config()), list(documented_rights())
    rights += [
        (UNABLE_TO_READ_BACK, operation, kind, name)
        for user, operation, kind, name in rights
        if user == "worker" and not (operation == "Read" and name in ("decisions", "products"))
    ]
    scram = admin.ScramCredentialInfo(admin.ScramMechanism.SCRAM_SHA_512, 4096)
    users = [admin.UserScramCredentialUpsertion(user, scram, password.encode()) for user in {r[0] for r in rights}]
    for request in client.alter_user_scram_credentials(users).values():
        request.result()
    for request in client.create_acls([binding(cluster, *each) for each in rights]).values():
        request.result()
    cluster.create_missing([cluster.shop_topic(SHOP)], 1)
    eventually(lambda: not cluster.missing([cluster.shop_topic(SHOP)]))


if __name__ == "__main__":
    grant(sys.argv[1])
