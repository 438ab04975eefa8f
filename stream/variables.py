"""The settings that `CODECRACE_*` variables give."""

from typing import Any

from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from stream.settings import Settings


class _Variables(BaseSettings, Settings):
    model_config = SettingsConfigDict(
        env_prefix="CODECRACE_", env_ignore_empty=True, enable_decoding=False
    )


def read_variables() -> dict[str, Any]:
    """Each one's text, by its setting's name."""
    return EnvSettingsSource(_Variables)()
