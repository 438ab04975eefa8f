"""Writes a whole file in another codec, with its tags, and proves that it is whole."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from stream.audio.codecs import Codec
from stream.audio.decode import AudioFile
from stream.audio.encode import Payload, encode, muxer, plan_encoding
from stream.audio.model import NO_CAPS, AudioError, Caps, Written
from stream.audio.source import Source, open_source, read_source
from stream.audio.tags import Tags, read_tags, write_tags

_AAC_FRAME = 1024


@dataclass(frozen=True)
class Draft:
    """An output that has its audio, and still lacks its tags."""

    codec: Codec
    tally: Payload
    tags: Tags
    notes: tuple[str, ...]


def transcode(source: Path, target: Path, codec: Codec, caps: Caps = NO_CAPS) -> Written:
    """Write `target` and flush it to disk. After an error, it is the caller's to remove."""
    return finish(target, write_audio(AudioFile(source, caps), read_tags(source), target, codec))


def retag(source: Path, existing: Path, target: Path, codec: Codec) -> Written:
    """Write `target` with the audio of an existing output and the source's present tags."""
    refuse_overwriting(target, source, existing)
    tags = read_tags(source)
    with open_source(existing) as output:
        tally = _count(output)
    if codec.family == "aac":
        with open_source(existing) as output, target.open("wb") as file:
            _remux(output, file, tags)
    else:
        with existing.open("rb") as old, target.open("wb") as file:
            shutil.copyfileobj(old, file)
    return finish(target, Draft(codec, tally, tags, ()))


def write_audio(source: AudioFile, tags: Tags, target: Path, codec: Codec) -> Draft:
    plan = plan_encoding(codec, source.form, source.caps)
    refuse_overwriting(target, source.path)
    with target.open("wb") as file:
        tally = encode(source.blocks(plan.form), file, plan, tags.chapters)
    skipped = (
        (f"skipped {source.skipped_packets} damaged packets",) if source.skipped_packets else ()
    )
    return Draft(plan.codec, tally, tags, plan.notes + skipped)


def finish(target: Path, draft: Draft) -> Written:
    """Tag a draft, read it back, and flush it to disk."""
    if draft.codec.family == "aac":
        draft.tags.fields["iTunSMPB"] = [_gapless_tag(draft.tally.samples)]
    with target.open("r+b") as file:
        write_tags(file, draft.codec.family, draft.tags)
        file.seek(0)
        with read_source(file) as output:
            found = _count(output)
        if found != draft.tally:
            raise AudioError(
                f"the output is not whole: it holds {found.samples} samples in {found.bytes} "
                f"bytes, where {draft.tally.samples} in {draft.tally.bytes} were written"
            )
        file.flush()
        os.fsync(file.fileno())
    return Written(draft.codec.name, tuple(dict.fromkeys([*draft.notes, *draft.tags.notes])))


def _gapless_tag(samples: int) -> str:
    """AAC's delay, padding and length, for the players that ignore an edit list."""
    return (
        f" 00000000 {_AAC_FRAME:08X} {-samples % _AAC_FRAME:08X} {samples:016X}" + " 00000000" * 8
    )


def refuse_overwriting(target: Path, *inputs: Path) -> None:
    if target.exists() and any(map(target.samefile, inputs)):
        raise AudioError("the output would overwrite its own source")


def _count(output: Source) -> Payload:
    """The length that a player will find, and the bytes of every packet. Nothing is decoded."""
    return Payload(output.length, sum(packet.size for packet in output.packets()))


def _remux(output: Source, file: BinaryIO, tags: Tags) -> None:
    with muxer(file, "aac", output.form.rate, tags.chapters) as container:
        stream = container.add_stream_from_template(output.stream)
        for packet in output.packets():
            packet.stream = stream
            container.mux(packet)
