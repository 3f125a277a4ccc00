"""Commands that close loops."""

from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.commands.change import say_proposed
from gitmem.cli.terminal import say
from gitmem.records.text import count

if TYPE_CHECKING:
    from gitmem.learning.calibration import BrierScore
    from gitmem.learning.improve import Improved

_STOPS = {
    "goal": "It reached the goal",
    "cap": "It used all its rounds",
    "plateau": "Three rounds each gained under 5%",
    "asked": "It was stopped",
}


def resolve(
    id: options.Id,
    result: Annotated[str, typer.Argument(help="How it ended: one of the results listed above.")],
    why: Annotated[str, options.text_option("--why", "The reason, or what happened.")],
    until: Annotated[
        str | None, typer.Option("--until", metavar="DATE", help="A renewed hold's last day.")
    ] = None,
    difference: Annotated[
        str | None, options.text_option("--difference", "How it differed from the prediction.")
    ] = None,
    lesson: Annotated[
        str | None, options.text_option("--lesson", "What to learn. It becomes a lesson.")
    ] = None,
    keep: Annotated[
        str | None, options.id_option("--keep", "For a friction: the memory that is right.")
    ] = None,
    scopes: Annotated[
        list[str] | None,
        typer.Option(
            "--scope",
            metavar="ID=GLOB",
            help="For a friction: the files where one side applies. Repeatable.",
        ),
    ] = None,
    share: Annotated[
        bool, options.flag("--share", "Keep a private side for the team, and not only for you.")
    ] = False,
    quote: options.Quote = None,
    as_json: options.Json = False,
) -> None:
    """Settle a friction, or say how a hold or a prediction ended.

    A friction is a question that waits for a person: two memories conflict, or one memory is in
    doubt. The result that you can give depends on what the id names:

    - A friction between two memories: `kept --keep ID`, `scoped --scope ID=GLOB` or `dismissed`.
    - A friction about one memory: `dismissed`. To end a quarantine, revalidate the memory instead.
    - A hold: `released` or `renewed --until DATE`.
    - A prediction: `right`, `wrong` or `void`.
    - A regression: `recurred`.

    Example: `gitmem resolve 7c1e kept --keep 3fa9 --why "The port changed in March"`
    """
    with terminal.opened() as memory:
        done = memory.resolve(
            id,
            result,
            why=why,
            until=until,
            difference=difference,
            lesson=lesson,
            keep=keep,
            scopes=scopes or (),
            share=share,
            quote=quote,
        )
    if as_json:
        terminal.as_json(done.to_json())
    elif done.proposal:
        say_proposed(done.proposal)
    else:
        say("Resolved ", (done.id, "cyan"), f" as {done.action}", terminal.commit_note(done.commit))
        terminal.notices(done.warnings)
        if done.lesson:
            say("The lesson is ", (done.lesson, "cyan"), ".")
        if done.guard:
            say("A guard against it is proposed as ", (done.guard, "cyan"), ".")
        elif done.action == "recurred":
            say(
                "No new guard is proposed. A person can set one with `gitmem edit ID --field "
                "guard_command=...`."
            )


def _rows(name: str, score: "BrierScore") -> list[list[str]]:
    bands = [
        f"{band.right:.0%} right when {band.confidence:.0%} sure ({band.count})"
        for band in score.reliability
    ]
    if score.too_few:
        bands.append("too few to go by")
    return [
        [
            name,
            str(score.count),
            f"{score.brier:.3f}",
            "\n".join(bands),
        ]
    ]


def calibration(as_json: options.Json = False) -> None:
    """Compare how sure predictions were with how often they came true."""
    with terminal.opened() as memory:
        found = memory.calibration()
    if as_json:
        terminal.as_json(found.to_json())
        return
    if not found.overall.count:
        say("Too few to go by: no prediction with a confidence has been resolved yet.")
        return
    groups = {
        "all": found.overall,
        **{f"topic {t}": s for t, s in found.by_topic.items()},
        **found.by_author,
    }
    terminal.table(
        ["", "count", "Brier", "reliability"],
        [row for name, score in groups.items() for row in _rows(name, score)],
    )
    say(("A Brier score of 0 is perfect. Always saying 50% scores 0.25.", "dim"))
    if found.bias:
        say((found.bias, "yellow"))


def _print_improved(state: "Improved") -> None:
    say(
        f"Scores so far: {', '.join(f'{score:g}' for score in state.scores)}. The goal is "
        f"{state.goal:g}."
    )
    if state.stopped is None:
        say(f"\n{state.text}\n")
        for finding in state.findings:
            say((f"! {finding}", "yellow"))
        say(f'Next: gitmem improve {state.id} "THE NEW TEXT" --diagnosis "WHAT WAS WRONG"')
    elif state.proposal:
        say(
            f"{_STOPS[state.stopped]}, after {count(len(state.scores) - 1, 'round')}. Round "
            f"{state.best} is the best."
        )
        say("It is proposed as ", (state.proposal, "cyan"), ", for `gitmem review`.")
    else:
        say(f"{_STOPS[state.stopped]}. The text as it is scores best, so nothing is proposed.")


def improve(
    id: options.Id,
    revision: Annotated[
        str | None,
        typer.Argument(metavar="[TEXT]", help="The next revision, or - for standard input."),
    ] = None,
    diagnosis: Annotated[
        str | None, options.text_option("--diagnosis", "What the revision sets right.")
    ] = None,
    criteria: Annotated[
        str | None, options.text_option("--criteria", "What better means, for the reviser.")
    ] = None,
    goal: Annotated[
        float | None,
        typer.Option("--goal", metavar="SCORE", help="Stop at this score; 1 by default."),
    ] = None,
    rounds: Annotated[
        int | None, typer.Option("--rounds", metavar="N", help="The most rounds; 6 by default.")
    ] = None,
    scorer: Annotated[
        str | None,
        typer.Option(
            "--scorer", metavar="COMMAND", help="Reads the text, and prints a score from 0 to 1."
        ),
    ] = None,
    by_model: Annotated[
        bool, options.flag("--by-model", "Have the configured model revise it.")
    ] = False,
    stop: Annotated[bool, options.flag("--stop", "End now, and propose the best round.")] = False,
    as_json: options.Json = False,
) -> None:
    """Improve a skill or rule by scoring one revision after another.

    The first call sets the criteria, and each later call scores a revision. The best one is
    proposed for review.
    """
    with terminal.opened() as memory:
        state = memory.improve(
            id,
            revision and options.text_of(revision),
            diagnosis=diagnosis,
            criteria=criteria,
            goal=goal,
            rounds=rounds,
            scorer=scorer,
            by_model=by_model,
            stop=stop,
        )
    if as_json:
        terminal.as_json(state.to_json())
    else:
        _print_improved(state)
