"""Flags that several commands share. None means "not given"."""

import os
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from typer import Option

Command = TypeVar("Command")


def _problem(text: str, **more: Any) -> Any:
    return Option(help=text, rich_help_panel="Problem", show_default=False, **more)


Codecs = Annotated[
    str | None,
    _problem("A preset (music, speech, mp3, thesis) or a list such as opus:96k,mp3:v2,aac:128k."),
]
Quality = Annotated[
    str | None,
    _problem(
        "How good it must sound: transparent (4.8), high (4.5, the default), phone (4.0), speech, "
        "or a number from 1 to 5. The smallest such setting wins.",
        metavar="Q",
    ),
]
Minimize = Annotated[
    str | None, _problem("In place of --quality: a loss, such as kbps or 'peaq + 2*size'.")
]
Require = Annotated[
    list[str] | None,
    _problem(
        "A constraint on a mean, such as 'odg >= -1'; repeatable. It adds to --quality; with "
        "neither that nor --minimize, the least kbps wins."
    ),
]
Epsilon = Annotated[
    float | None,
    _problem("How near the best is near enough. Default: 0 for --quality, 8 for kbps, else 0.1."),
]
Delta = Annotated[float | None, _problem("The chance of a wrong certificate. Default: 0.05.")]
Slack = Annotated[
    float | None, _problem("How far a certificate may pass a constraint. Default: 0.1 of a grade.")
]
Seed = Annotated[int | None, _problem("Fixes every random choice. Default: 0.", min=0)]
StrategyName = Annotated[
    str | None,
    _problem("race (the default), top-two, psp, ucb1, lucb, thompson, uniform, or a plug-in."),
]
Bound = Annotated[
    str | None,
    _problem(
        "The bound to stop on. PSP has rademacher (its default), massart, discrepancy, "
        "hoeffding, bernstein and betting; the bandits have hoeffding (theirs) and betting."
    ),
]
FirstBatch = Annotated[int | None, _problem("Clips in PSP's first round. Default: 100.", min=1)]

Workers = Annotated[
    int | None, Option(help="Worker processes. Default: one per core.", min=1, max=1024)
]
Scheduler = Annotated[
    str | None, Option(help="Run tasks on this Dask scheduler.", metavar="ADDRESS")
]
Lossy = Annotated[
    Literal["copy", "transcode"] | None,
    Option(help="What to do with lossy sources. Default: copy them, and never sample them."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

Shadow = Annotated[
    list[str] | None, Option(help="Run this strategy beside the deciding one; repeatable.")
]
Guard = Annotated[
    float | None,
    Option(
        help="Give each file the smallest setting at which every clip has this quality, such as "
        "4.2. From -4 to 0, it is an ODG.",
        metavar="N",
    ),
]
MaxRate = Annotated[int | None, Option(help="Cap the outputs' sample rate.", metavar="HZ")]
MaxChannels = Annotated[int | None, Option(help="Cap the outputs' channel count.", metavar="N")]
Config = Annotated[
    Path | None, Option(help="Read settings from this TOML file.", envvar="CODECRACE_CONFIG")
]


def _network(text: str, **more: Any) -> Any:
    return Option(help=text, rich_help_panel="Network", show_default=False, **more)


Broker = Annotated[
    str | None,
    _network("An outside broker. Default: the embedded one.", metavar="mqtt[s]://HOST:PORT"),
]
MqttPort = Annotated[
    int | None, _network("The embedded broker's port, on loopback. Default: 1883.")
]
Username = Annotated[
    str | None, _network("For the broker. Put the password in CODECRACE_PASSWORD.")
]
CaFile = Annotated[Path | None, _network("Trust these certificates for TLS, not the system's.")]
HttpPort = Annotated[int | None, _network("The daemon's HTTP port. Default: 9464.")]
HttpHost = Annotated[str | None, _network("The daemon's HTTP address. Default: 127.0.0.1.")]


def flag(kind: Any, text: str, *names: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, Option(*names, help=text, metavar=metavar)]


MIRROR = {
    "prune": flag(bool, "Delete outputs whose source is gone.", "--prune"),
    "max_prune": flag(str, "Refuse to delete more. Default: 50%, or 10 files.", metavar="N|N%"),
    "exclude": flag(list[str], "Leave out what fits this pattern; repeatable.", metavar="GLOB"),
    "overwrite": flag(bool, "Replace files in the way that may not be codecrace's.", "--overwrite"),
    "names": flag(str, "portable: names that FAT, exFAT and Windows take.", metavar="portable"),
    "id3": flag(str, "The ID3 version in MP3s. Default: 2.4.", "--id3", metavar="2.3|2.4"),
    "art": flag(
        str, "Pictures: keep (the default), none, or their longest side.", metavar="PIXELS"
    ),
}
QUESTION = {
    "quality": Quality,
    "codecs": Codecs,
    "minimize": Minimize,
    "require": Require,
    "epsilon": Epsilon,
    "delta": Delta,
    "slack": Slack,
    "seed": Seed,
    "strategy": StrategyName,
    "bound": Bound,
    "first_batch": FirstBatch,
    "lossy": Lossy,
    "workers": Workers,
}
CODING = {"max_rate": MaxRate, "max_channels": MaxChannels, "scheduler": Scheduler}
BROKER = {"broker": Broker, "mqtt_port": MqttPort, "username": Username, "ca_file": CaFile}


def takes(*groups: dict[str, Any], **more: Any) -> Callable[[Command], Command]:
    """Give a command flags that are settings. They reach it as its `**flags`."""

    def decorate(command: Any) -> Any:
        flags = {name: kind for group in (more, *groups) for name, kind in group.items()}
        *own, _ = signature(command).parameters.values()
        added = (Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in flags)
        command.__signature__ = Signature([*own, *added])
        command.__annotations__ |= flags
        return command

    return decorate


def check_destination(path: Path | None, flag: str, *suffixes: str) -> None:
    """Refuse a bad file name before the work, not after. The suffix keeps inputs from being hit."""
    from strategies import InputError

    if path is None:
        return
    if path.suffix.lower() not in suffixes or path.is_dir():
        endings = " or ".join(suffixes)
        raise InputError(f"{flag} takes the name of a file that ends in {endings}, not {path}")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{flag}: {path.parent} is not a folder that can be written to")
