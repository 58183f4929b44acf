"""`agentrun resume`."""

import asyncio
import sys
from functools import partial

import click

from runner.cli import exits
from runner.cli.delivery import deliver_outcome
from runner.cli.one_shot import answer_once
from runner.cli.project_store import json_option, project_here
from runner.cli.terminal.streams import is_terminal
from runner.core.errors import EXIT_CODES
from runner.core.principal import LOCAL_OWNER
from runner.core.text import strip_control_codes
from runner.runtime import run_lookup
from runner.runtime.host import AgentHost


@click.command()
@click.argument("run_id", metavar="ID")
@json_option
def command(run_id: str, as_json: bool) -> int:
    """Carry on a run that was interrupted, failed or is waiting. Nothing that it finished is done again."""
    root, store = project_here()
    record = asyncio.run(run_lookup.find_run(store, run_id))
    if record.status in run_lookup.FINAL_STATUSES and record.result:
        exits.say("This run has ended already. This was its result.")
        if as_json:
            exits.print_json(record.result)
        else:
            text = record.result["text"]
            print(strip_control_codes(text) if is_terminal(sys.stdout) else text)
        return EXIT_CODES[record.status]
    host, agent = AgentHost(), run_lookup.agent_of(record, root, shows_cost=as_json)
    conversation = host.conversation(agent, record.principal, record.session)
    code = answer_once(conversation, partial(host.resume, LOCAL_OWNER, conversation, record), as_json=as_json)
    return deliver_outcome(conversation, code) if "origin" in record.input else code
