"""Open a kept project, and talk to its webhook."""

import base64
import gzip
import hmac
import json
import shutil
import time
from pathlib import Path

HERE = Path(__file__).parent
# A folder for each version of the store. One named after a commit holds more of what that release made.
VERSIONS = sorted((path.parent.name for path in HERE.glob("*/store.sqlite.gz") if path.parent.name.isdigit()), key=int)
WEBHOOK_SECRET = "only-for-these-tests"


def unpack(release, project):
    shutil.copytree(HERE / release, project.root, dirs_exist_ok=True)
    project.write(".agentrun/store.sqlite", gzip.decompress((project.root / "store.sqlite.gz").read_bytes()))


def post_to_webhook(server, event, **body):
    """The messages that come back from the agent `clerk`."""
    content, now = json.dumps(body), str(int(time.time()))
    signature = base64.b64encode(hmac.digest(WEBHOOK_SECRET.encode(), f"{event}.{now}.{content}".encode(), "sha256"))
    headers = {"webhook-id": event, "webhook-timestamp": now, "webhook-signature": f"v1,{signature.decode()}"}
    response = server.request("POST", "/channels/clerk/webhook", "", headers, content=content)
    assert response.status_code == 200, response.text
    return response.json()["messages"]
