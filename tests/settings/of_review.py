"""`conversations.review`."""

import uuid

from tests.settings.cases import Change
from tests.settings.served import serve


def shown_to_staff(world, settings):
    server, word = serve(world, settings), uuid.uuid4().hex
    server.say(word, session=word)
    return len(server.get(f"/api/conversations?search={word}")["conversations"])


CHANGES = [Change("conversations.review", False, True, shown_to_staff, (0, 1))]
