"""`codecrace listen`: prepare a listening test for webMUSHRA."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stream.cli import options
from stream.cli.output import print_json, progress, say, warn


def listen(
    library: Annotated[Path, Argument(help="The folder to draw clips from.", metavar="DIR")],
    out: Annotated[
        Path, Option("--out", "-o", help="A new folder, which belongs in webMUSHRA's configs/.")
    ],
    codecs: options.Codecs = None,
    listeners: Annotated[int, Option(help="People who will take part.", min=1, max=10_000)] = 20,
    items: Annotated[int, Option(help="Clips for each listener.", min=1, max=100)] = 8,
    seed: options.Seed = None,
    lossy: options.Lossy = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Cut and encode clips for a MUSHRA test in which each listener has clips of their own.

    Example: codecrace listen ~/Music -o webMUSHRA/configs/opus --codecs opus:48k,opus:64k,opus:96k
    """
    from stream.audio.codecs import parse_codecs
    from stream.listening.preparation import Preparation

    chosen = parse_codecs("music" if codecs is None else codecs)
    with progress() as show:
        blocks = Preparation(
            library, chosen, listeners, items, seed or 0, lossy == "transcode", workers, warn, show
        ).write(out)
    links = {f"?config={out.name}/{name}": block for name, block in blocks.items()}
    clips = len({item for block in blocks.values() for item in block})
    results = f"results/{out.name.lower()}/mushra.csv"
    if as_json:
        print_json(
            {
                "folder": str(out),
                "codecs": [codec.name for codec in chosen],
                "clips": clips,
                "listeners": [{"link": link, "items": block} for link, block in links.items()],
                "results": results,
            }
        )
        return
    first, last = min(links), max(links)
    say(f"Wrote {clips:,} clips in {len(chosen)} codecs for {listeners:,} listeners to {out}.")
    say(f"1. Serve webMUSHRA with that folder as its configs/{out.name}.")
    say(f"2. Give each listener its address and one ending of their own, {first} to {last}.")
    say(f"3. In webMUSHRA's folder, run: codecrace ratings {results}")
