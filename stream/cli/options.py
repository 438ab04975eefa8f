"""Flags that several commands share. None means "not given"."""

import os
from collections.abc import Callable
from functools import partial
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from typer import Option

Command = TypeVar("Command")


SOUND = "How it sounds"
UPKEEP = "What the mirror holds"
DEVICE = "For a card or an old player"
NETWORK = "Network"
MACHINES = "Where the work runs"
SIMULATION = "Simulation"
STATISTICS = "Statistics (the defaults suit most uses)"
GROUPS = SOUND, UPKEEP, DEVICE, NETWORK, MACHINES, SIMULATION, STATISTICS
"""The headings in a command's `--help`, in their order."""


def under(group: str, text: str, metavar: str | None = None, *names: str, **more: Any) -> Any:
    """An option that `--help` lists in that group."""
    return Option(*names, help=text, metavar=metavar, rich_help_panel=group, **more)


def flag(
    kind: Any, text: str, *names: str, metavar: str | None = None, group: str | None = None
) -> Any:
    return Annotated[kind | None, Option(*names, help=text, metavar=metavar, rich_help_panel=group)]


Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Config = Annotated[
    Path | None,
    Option(help="Read settings from this TOML file.", metavar="FILE", envvar="CODECRACE_CONFIG"),
]

Quality = Annotated[
    str | None,
    under(
        SOUND,
        "How good it must sound on average: transparent (4.8), high (4.5, the default), "
        "phone (4.0), speech, or a number from 1 to 5. The smallest such setting wins.",
        "Q",
    ),
]
Guard = Annotated[
    float | None,
    under(
        SOUND,
        "A floor for each file, such as 4.2: it gets a setting of its own, at which every ten "
        "seconds have this quality. From -4 to 0, the floor is on PEAQ's own grade, the ODG.",
        "N",
    ),
]
Codecs = Annotated[
    str | None,
    under(
        SOUND,
        "The settings to try: music (Opus, the default), speech, mp3, thesis, or a list such as "
        "opus:96k,mp3:v2,aac:128k.",
        "LIST",
    ),
]
Lossy = Annotated[
    Literal["copy", "transcode"] | None,
    under(
        SOUND,
        "For sources that are lossy already, such as MP3s. Default: copy, which never measures "
        "or encodes them.",
        "copy|transcode",
    ),
]

MaxRate = Annotated[int | None, under(DEVICE, "The highest sample rate to write.", "HZ")]
MaxChannels = Annotated[int | None, under(DEVICE, "Mix down to this many channels.", "N")]

Broker = Annotated[
    str | None,
    under(NETWORK, "An outside MQTT broker. Default: the embedded one.", "mqtt[s]://HOST:PORT"),
]
MqttPort = Annotated[
    int | None, under(NETWORK, "The embedded broker's port, on loopback. Default: 1883.", "PORT")
]
Username = Annotated[
    str | None, under(NETWORK, "For the broker. Put the password in CODECRACE_PASSWORD.", "NAME")
]
CaFile = Annotated[
    Path | None, under(NETWORK, "Trust these certificates for TLS, not the system's.", "FILE")
]
HttpPort = Annotated[int | None, under(NETWORK, "The daemon's HTTP port. Default: 9464.", "PORT")]
HttpHost = Annotated[
    str | None, under(NETWORK, "The daemon's HTTP address. Default: 127.0.0.1.", "HOST")
]

Workers = Annotated[
    int | None, under(MACHINES, "Worker processes. Default: one per core.", "N", min=1, max=1024)
]
Scheduler = Annotated[str | None, under(MACHINES, "Run tasks on this Dask scheduler.", "ADDRESS")]

Minimize = Annotated[
    str | None,
    under(STATISTICS, "In place of --quality: a loss, such as kbps or 'peaq + 2*size'.", "LOSS"),
]
Require = Annotated[
    list[str] | None,
    under(
        STATISTICS,
        "A constraint on a mean, such as 'share(quality < 4) <= 5%'; repeatable. It adds to "
        "--quality; with neither that nor --minimize, the least kbps wins.",
        "RULE",
    ),
]
Epsilon = Annotated[
    float | None,
    under(
        STATISTICS,
        "How near the best is near enough. Default: 0 for --quality, 8 for kbps, else 0.1.",
        "X",
    ),
]
Delta = Annotated[
    float | None, under(STATISTICS, "The chance of a wrong certificate. Default: 0.05.", "P")
]
Slack = Annotated[
    float | None,
    under(STATISTICS, "How far a certificate may pass a constraint. Default: 0.1 of a grade.", "X"),
]
Seed = Annotated[
    int | None, under(STATISTICS, "Fixes every random choice. Default: 0.", "N", min=0)
]
StrategyName = Annotated[
    str | None,
    under(
        STATISTICS,
        "race (the default), top-two, psp, ucb1, lucb, thompson, uniform, or a plug-in.",
        "NAME",
    ),
]
Shadow = Annotated[
    list[str] | None,
    under(STATISTICS, "Run this strategy beside the deciding one; repeatable.", "NAME"),
]
Bound = Annotated[
    str | None,
    under(
        STATISTICS,
        "The bound to stop on. PSP has rademacher (its default), massart, discrepancy, "
        "hoeffding, bernstein and betting; the bandits have hoeffding (theirs) and betting.",
        "NAME",
    ),
]
FirstBatch = Annotated[
    int | None, under(STATISTICS, "Clips in PSP's first round. Default: 100.", "N", min=1)
]

_upkeep, _device = partial(flag, group=UPKEEP), partial(flag, group=DEVICE)
MIRROR = {
    "prune": _upkeep(bool, "Delete outputs whose source is gone or excluded.", "--prune"),
    "max_prune": _upkeep(
        str,
        "Refuse to delete more than this in a day. Default: half of the outputs, or 10 if that "
        "is more.",
        metavar="N|N%",
    ),
    "exclude": _upkeep(
        list[str], "Leave out files and folders like 'Podcasts'; repeatable.", metavar="GLOB"
    ),
    "overwrite": _upkeep(
        bool, "Replace files in the way, even if codecrace did not write them.", "--overwrite"
    ),
    "names": _device(str, "Use only names that FAT, exFAT and Windows take.", metavar="portable"),
    "id3": _device(str, "The tag version in MP3s. Default: 2.4.", "--id3", metavar="2.3|2.4"),
    "art": _device(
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
