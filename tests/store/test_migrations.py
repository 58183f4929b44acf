import hashlib

from runner.store.migrations import IN_POSTGRES, MIGRATIONS
from tests.releases.keeping import VERSIONS

DIGESTS = [
    "8674c41c737c",
    "32fb11413717",
    "3d43bd1e9aa6",
    "db790548da89",
    "101d99ca2abe",
    "3c0cf5124335",
    "ab9e0a806e2d",
]


def test_each_version_of_the_store_is_kept_and_its_migration_never_changes():
    assert [str(version) for version in range(1, len(MIGRATIONS) + 1)] == VERSIONS
    assert [hashlib.sha256(repr(one).encode()).hexdigest()[:12] for one in MIGRATIONS] == DIGESTS
    assert hashlib.sha256(repr(list(IN_POSTGRES.values())[:4]).encode()).hexdigest()[:12] == "26a091d876a5"
