"""Settings from flags, `CODECRACE_*` variables and a TOML file, in that order of precedence."""

import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from strategies import InputError
from strategies.lifecycle import SHADOW_BUDGET
from strategies.quality import parse_quality

PROFILE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
MAX_PROFILES = 64
MAX_CONFIG_BYTES = 2**20

# These only make sense together, so a profile with its own loss inherits none of them.
_PROBLEM_KEYS = {"quality", "minimize", "require", "epsilon", "slack"}


def _split(separator: str) -> BeforeValidator:
    """Let one string stand for a list, as it must in a variable."""

    def split(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return [part.strip() for part in value.split(separator) if part.strip()]

    return BeforeValidator(split)


def _absolute(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("base", ""), path.expanduser()).absolute()


def _floor(value: float) -> float:
    if not (1 <= value <= 5 or -4 <= value <= 0):
        raise ValueError("give a quality from 1 to 5, or an ODG from -4 to 0")
    return value


def _limit(value: Any) -> str | None:
    text = str(value).replace(" ", "")
    if value is not None and not re.fullmatch(r"[0-9]{1,12}|(100|[0-9]{1,2}(\.[0-9]+)?)%", text):
        raise ValueError("give a count of files, such as 200, or a share, such as 20%")
    return None if value is None else text


def _art(value: Any) -> str | int:
    text = str(value).strip().lower().removesuffix("px").strip()
    if text not in ("keep", "none") and not (re.fullmatch("[0-9]{1,5}", text) and int(text) >= 16):
        raise ValueError("give keep, none, or the longest side in pixels, from 16 up")
    return int(text) if text.isdecimal() else text


def _token(value: SecretStr) -> SecretStr:
    if not re.fullmatch("[!-~]{16,256}", value.get_secret_value()):
        raise ValueError("give 16 to 256 ASCII characters, with no space")
    return value


_WORD = BeforeValidator(lambda value: str(value).strip().lower())
Place = Annotated[Path, AfterValidator(_absolute)]
Port = Annotated[int, Field(ge=0, le=65535)]


class ProfileSettings(BaseModel):
    """What one profile decides and delivers. docs/configuration.md describes each key."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    codecs: Annotated[list[str], _split(",")] = ["music"]
    quality: str | float | None = None
    minimize: str | None = None
    require: Annotated[list[str], _split(";")] = []
    epsilon: float | None = None
    delta: float = 0.05
    slack: float | None = None
    seed: int = Field(default=0, ge=0)
    strategy: str | None = None
    bound: str | None = None
    first_batch: int | None = Field(default=None, ge=1)
    shadow: Annotated[list[str], _split(",")] = []
    shadow_budget: int = Field(default=SHADOW_BUDGET, ge=1)
    deliver: Literal["leader", "played"] = "leader"
    guard: Annotated[float, AfterValidator(_floor)] | None = None
    scale: str = "0:100"
    lossy: Literal["copy", "transcode"] = "copy"
    out: Place | None = None
    max_rate: int | None = Field(default=None, ge=8000)
    max_channels: int | None = Field(default=None, ge=1)
    match: Annotated[list[str], _split(";")] = []
    recent: int | None = Field(default=None, ge=1)
    extra_copy: bool = False
    exclude: Annotated[list[str], _split(";")] = []
    prune: bool = False
    max_prune: Annotated[str | None, BeforeValidator(_limit)] = None
    overwrite: bool = False
    names: Annotated[Literal["source", "portable"], _WORD] = "source"
    id3: Annotated[Literal["2.4", "2.3"], _WORD] = "2.4"
    art: Annotated[Literal["keep", "none"] | int, BeforeValidator(_art)] = "keep"


class Settings(ProfileSettings):
    """The daemon's settings. The profile keys among them make the `default` profile."""

    library: Annotated[list[Place], _split(os.pathsep)] = []
    state: Place | None = None
    watch: bool = False
    workers: int | None = Field(default=None, ge=1, le=1024)
    scheduler: str | None = None
    task_timeout: float = Field(default=300, gt=0)
    broker: str | None = None
    mqtt_port: Port = 1883
    username: str | None = None
    password: SecretStr | None = None
    ca_file: Place | None = None
    http_host: str = "127.0.0.1"
    http_port: Port = 9464
    http_names: Annotated[list[str], _split(",")] = []
    http_token: Annotated[SecretStr, AfterValidator(_token)] | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    profiles: dict[str, ProfileSettings] = {}

    def each_profile(self) -> dict[str, ProfileSettings]:
        """Every profile, in the file's order, with the top-level keys filled in as defaults."""
        if len(self.profiles) > MAX_PROFILES:
            raise InputError(
                f"there are {len(self.profiles)} profiles; the limit is {MAX_PROFILES}"
            )
        resolved = {}
        for name, own in ({"default": ProfileSettings()} | self.profiles).items():
            if not PROFILE_NAME.fullmatch(name):
                raise InputError(
                    f"the profile name {name!r} may hold only letters, digits, - and _"
                )
            inherited = set(ProfileSettings.model_fields) - own.model_fields_set
            if own.minimize is not None or (own.quality is not None and self.minimize is not None):
                inherited -= _PROBLEM_KEYS
            if "require" in own.model_fields_set:
                inherited -= {"quality"}
            if name != "default":
                inherited -= {"match", "extra_copy"}
            values = {key: getattr(self, key) for key in inherited}
            asker = self if "quality" in inherited else own
            preset = asker.quality is not None and parse_quality(asker.quality).codecs
            if preset and "codecs" not in own.model_fields_set | asker.model_fields_set:
                values["codecs"] = [preset]
            resolved[name] = own.model_copy(update=values)
        return resolved


class _Variables(BaseSettings, Settings):
    model_config = SettingsConfigDict(
        env_prefix="CODECRACE_", env_ignore_empty=True, enable_decoding=False
    )


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Merge the three sources. A flag that is None was not given."""
    merged: dict[str, Any] = {}
    for layer in (
        _read(config) if config else Settings(),
        _check(EnvSettingsSource(_Variables)(), "CODECRACE_{upper}"),
        settings_from_flags(**flags),
    ):
        merged |= {key: getattr(layer, key) for key in layer.model_fields_set}
    return Settings(**merged)


def settings_from_flags(**flags: Any) -> Settings:
    """Settings for a one-off command, which a daemon's variables must not steer."""
    return _check({key: value for key, value in flags.items() if value is not None}, "--{dashed}")


def _read(config: Path) -> Settings:
    with config.open("rb") as file:
        content = file.read(MAX_CONFIG_BYTES + 1)
    if len(content) > MAX_CONFIG_BYTES:
        raise InputError(f"{config} is too large for a config file; the limit is 1 MiB")
    try:
        values = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{config} is not valid UTF-8 TOML: {error}") from None
    return _check(values, "{key}", config)


def _check(values: dict[str, Any], spelling: str, config: Path | None = None) -> Settings:
    """Validate one source. Errors name keys as that source spells them, and never show values."""
    try:
        return Settings.model_validate(values, context={"base": config.parent if config else ""})
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join(map(str, fault["loc"]))
            named = spelling.format(key=key, upper=key.upper(), dashed=key.replace("_", "-"))
            if fault["type"] == "extra_forbidden":
                known = (ProfileSettings if "." in key else Settings).model_fields
                near = difflib.get_close_matches(str(fault["loc"][-1]).lower(), known, n=1)
                faults.append(
                    f"unknown key {named}" + (f" (did you mean {near[0]}?)" if near else "")
                )
            else:
                why = fault["msg"].removeprefix("Value error, ")
                faults.append(f"{named}: {why[0].lower()}{why[1:]}")
        raise InputError((f"{config}: " if config else "") + "; ".join(faults)) from None
