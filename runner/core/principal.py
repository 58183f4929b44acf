"""Who a request comes from, and what they may do."""

import re
from typing import Literal, NamedTuple

Right = Literal["chat", "approve", "edit", "review"]
RIGHTS: tuple[Right, ...] = ("chat", "approve", "edit", "review")
# A visitor asks without a link, because the owner put them there: an MCP client, or a row of a batch.
PrincipalKind = Literal["owner", "invited", "channel", "visitor", "schedule"]
# The variables that say who is asking. Only `Principal.user_variables`, or the owner, sets them.
USER_VARIABLES = ("user_id", "user_email")


class Identity(NamedTuple):
    """Who a customer is, on the word of someone whom the owner trusts, such as the company's site."""

    # Empty where they only say who they are. Staff are then shown `name`, and nothing is remembered.
    id: str
    email: str = ""
    name: str = ""


class Principal(NamedTuple):
    kind: PrincipalKind
    rights: tuple[str, ...] = ()
    # The user whose conversations and memories apply, if one is named.
    id: str | None = None
    # The platform of a channel user.
    channel: str | None = None
    # At the project's own computer. The owner's token may be shared, and so says nothing of who is talking.
    is_local: bool = False
    identity: Identity | None = None
    # The names of the agents that a link is limited to. None is all of them.
    agents: tuple[str, ...] | None = None

    def may_use(self, agent: str) -> bool:
        """`agent` is the name that it is served under, or the file that the store has its runs under."""
        return self.agents is None or re.sub(r"(?i)^.*/|\.(ya?ml|json)$", "", agent) in self.agents

    @property
    def is_anonymous(self) -> bool:
        """Whether there is nobody to keep memories for."""
        return not self.identity.id if self.identity else self.id is None and not self.is_local

    @property
    def stored_user(self) -> str:
        """The store's user column, and the `user` of templates, hooks and JSON output. It is empty without an id."""
        return self.id or ""

    @property
    def user_variables(self) -> dict[str, str]:
        """Those of USER_VARIABLES that someone vouches for. A name that a caller merely gives is not among them."""
        if self.identity:
            known = {"user_id": self.identity.id, "user_email": self.identity.email}
            return {name: value for name, value in known.items() if value.strip()}
        # Each has a prefix, so that Telegram's user 42 is never the site's customer 42.
        if self.id and self.kind == "channel" and self.channel != "website":
            return {"user_id": self.id}
        return {"user_id": f"link:{self.id}"} if self.id and self.kind == "invited" else {}

    @property
    def may_see_spend(self) -> bool:
        """Whether they may be told the figure of a limit on cost. In a channel, others may read what they are told."""
        return self.kind == "owner" or (self.kind == "invited" and "approve" in self.rights)

    @property
    def may_see_setup(self) -> bool:
        """Whether they may be told how the agent is set up, such as its files and sign-ins. Others are strangers."""
        return self.kind == "owner" or (self.kind == "invited" and not {"approve", "edit"}.isdisjoint(self.rights))

    def named(self, user: str | None) -> "Principal":
        """The same principal acting for `user`, a value in the form of `stored_user`."""
        return self._replace(id=user or None)

    @classmethod
    def from_stored(cls, user: str, is_anonymous: bool, channel: str | None) -> "Principal":
        """Who a stored run is for. It has no rights: whoever carries the run on needs their own."""
        is_local = not user and not is_anonymous
        kind: PrincipalKind = "channel" if channel else "owner" if is_local else "visitor"
        return cls(kind, channel=channel, is_local=is_local).named(user)


LOCAL_OWNER = Principal("owner", RIGHTS, is_local=True)
VISITOR = Principal("visitor", ("chat",))
