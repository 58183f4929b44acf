"""`conversations.keepDays`."""

from tests.settings.cases import ABSENT, Change
from tests.store.test_retention import age


def messages_sent_after_a_month(world, settings):
    world.ask(settings, "First", "--session", "s")
    age(world.project, 31)
    world.ask(settings, "Second", "--session", "s")
    return len(world.provider.last.said)


CHANGES = [
    Change("conversations.keepDays", ABSENT, 30, messages_sent_after_a_month, (3, 1)),
    Change("conversations.keepDays", 30, 32, messages_sent_after_a_month, (1, 3)),
]
