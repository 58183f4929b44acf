"""The rank correlation between the declared and the measured level of each trait, over the 11 steps of the scale.

An agent with one trait set gets the choices of `agentrun personality`, at temperature 0. The wording of the scale was
tuned on other items (--tuning). On a small computer, the local model takes more than an hour.
"""

import asyncio
import datetime
import statistics
import sys
import tempfile
from pathlib import Path

import click
from measuring import HERE

from runner.build.checker import check
from runner.core.principal import LOCAL_OWNER
from runner.definitions.files import Files
from runner.personality.interview import Interview
from runner.personality.items import Items, load_items
from runner.plugin.overrides import Overrides
from runner.runtime.metering import metering

TARGET = 0.8
LEVELS = [step / 10 for step in range(11)]


async def measured_at(agent: Path, settings: str, trait: str, level: float, items: Items) -> float:
    agent.write_text(f"{settings}\npersonality: {{{trait}: {level}}}\n")
    root = check(agent, Files(), Overrides(), to_run=True).root
    model, system = (
        root.all_models[0].connect(look_up_prices=False),
        root.definition.prompt.render({}, "", datetime.date.today()),
    )
    with metering(root.definition, [], LOCAL_OWNER) as run:
        scores = await Interview(run, model, model, system).measure({trait: items._replace(open=[])})
    if (measured := scores[trait].level.measured) is None:
        sys.exit("The model picked no reply. It may need a higher --max-tokens.")
    return measured


def rank_correlation(values: list[float]) -> float:
    """Spearman's, with LEVELS. Equal values share the mean of their ranks."""
    values = [round(value, 9) for value in values]
    ranks = [sum(other < value for other in values) + (values.count(value) - 1) / 2 for value in values]
    return statistics.correlation(LEVELS, ranks) if len(set(ranks)) > 1 else 0


@click.command(help=__doc__)
@click.argument("traits", nargs=-1, type=click.Choice(list(load_items())))
@click.option("--model", default="local", show_default=True)
@click.option("--base-url", help="For a model on a server of your own.")
@click.option("--max-tokens", default=1, show_default=True, help="The letter comes first, unless the model thinks.")
@click.option("--scale", default="fine", type=click.Choice(["fine", "bands"]), show_default=True)
@click.option("--tuning", is_flag=True, help="Use the items that the wording was tuned on.")
def main(traits: tuple[str, ...], model: str, base_url: str | None, max_tokens: int, scale: str, tuning: bool) -> None:
    items = load_items(HERE / "data/trait_tuning_items.yaml") if tuning else load_items()
    settings = f"model: {model}\ntemperature: 0\nmaxTokens: {max_tokens}\ntraitScale: {scale}\n"
    settings += "instructions: You are a helpful assistant." + (f"\nbaseUrl: {base_url}" if base_url else "")
    print(f"{'declared':18}{''.join(f'{level:6}' for level in LEVELS)}  correlation")
    correlations = []
    with tempfile.TemporaryDirectory() as scratch:
        agent = Path(scratch, "agent.yaml")
        for trait in traits or items:
            measured = [asyncio.run(measured_at(agent, settings, trait, level, items[trait])) for level in LEVELS]
            correlations.append(rank_correlation(measured))
            print(f"{trait:18}{''.join(f'{one:6.2f}' for one in measured)}  {correlations[-1]:.2f}", flush=True)
    if min(correlations) < TARGET:
        sys.exit(f"A trait misses the target of {TARGET}.")


if __name__ == "__main__":
    main()
