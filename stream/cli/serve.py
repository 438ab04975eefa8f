"""`codecrace serve`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from stream.cli import options as o


def serve(
    library: Annotated[
        list[Path] | None, Option(help="A folder that jobs may read; repeatable.", metavar="DIR")
    ] = None,
    out: Annotated[Path | None, Option(help="Where outputs go.", metavar="DIR")] = None,
    state: Annotated[
        Path | None,
        Option(help="Jobs and measurements. Default: ~/.local/state/codecrace.", metavar="DIR"),
    ] = None,
    config: o.Config = None,
    watch: Annotated[
        bool | None, Option("--watch/--no-watch", help="Take the libraries' files as they appear.")
    ] = None,
    shadow: o.Shadow = None,
    deliver: Annotated[
        Literal["leader", "played"] | None,
        Option(help="Give jobs the leader (the default), or whatever a bandit plays."),
    ] = None,
    guard: o.Guard = None,
    scale: Annotated[
        str | None, Option(help="The scale of ratings. Default: 0:100.", metavar="LOW:HIGH")
    ] = None,
    max_rate: o.MaxRate = None,
    max_channels: o.MaxChannels = None,
    codecs: o.Codecs = None,
    minimize: o.Minimize = None,
    require: o.Require = None,
    epsilon: o.Epsilon = None,
    delta: o.Delta = None,
    slack: o.Slack = None,
    seed: o.Seed = None,
    strategy: o.StrategyName = None,
    bound: o.Bound = None,
    first_batch: o.FirstBatch = None,
    lossy: o.Lossy = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    broker: o.Broker = None,
    mqtt_port: o.MqttPort = None,
    username: o.Username = None,
    ca_file: o.CaFile = None,
    http_host: o.HttpHost = None,
    http_port: o.HttpPort = None,
    log_level: Annotated[str | None, Option(help="debug, info, warning or error.")] = None,
) -> None:
    """Run the daemon: take jobs over MQTT, learn the best codec, and transcode.

    Each setting can also come from a CODECRACE_* variable, or from the --config file.

    Example: codecrace serve --library ~/Music --out ~/Music-small --watch
    """
    flags = dict(locals())
    import asyncio

    from stream import daemon
    from stream.cli.logs import configure_logs
    from stream.settings import load_settings

    settings = load_settings(**flags)
    configure_logs(settings.log_level)
    asyncio.run(daemon.serve(settings))
