"""How well the list under an answer names the passages that the answer drew on.

The answers and their labels are model-written, without sight of the method. It was tuned on the odd lines (--tuning
shows them), and the even lines are reported.
"""

import json
from pathlib import Path

import click

from runner.knowledge.attribution import cited_in

DATA = Path(__file__).parent / "data" / "attribution.jsonl"


@click.command(help=__doc__)
@click.option("--tuning", is_flag=True, help="Show the half that the method was tuned on, with its mistakes.")
def main(tuning: bool) -> None:
    right = listed = used = given = 0
    for line in DATA.read_text(encoding="utf-8").splitlines()[not tuning :: 2]:
        case = json.loads(line)
        cited = set(cited_in(case["answer"], case["question"], case["passages"]))
        right, listed = right + len(cited & set(case["used"])), listed + len(cited)
        used, given = used + len(case["used"]), given + len(case["passages"])
        if tuning and cited != set(case["used"]):
            print(f"  {sorted(cited)} for {case['used']}: {case['answer']}")
    print(f"Of {given} passages, {used} were used and {listed} are listed. {right} are both.")


if __name__ == "__main__":
    main()
