"""Cover art, made small and plain enough for any player."""

from fractions import Fraction
from functools import lru_cache
from typing import Any

import av
import numpy as np

from stream.model.audio import AudioError

MAX_PIXELS = 200_000_000

_SIGNATURES = {
    b"\xff\xd8": "jpeg",
    b"\x89PNG": "png",
    b"GIF8": "gif",
    b"BM": "bmp",
    b"RIFF": "webp",
    b"II*\0": "tiff",
    b"MM\0*": "tiff",
}
_PLAIN_JPEG = ("yuvj420p", "yuvj422p", "yuvj444p", "gray")
_LONGEST_JPEG = 65_500
_QUANTISER = "3"  # About 90 on the usual scale of JPEG quality.


def image_mime(data: bytes) -> str:
    """A picture's type by its first bytes, as players find it."""
    kinds = (kind for start, kind in _SIGNATURES.items() if data.startswith(start))
    return f"image/{next(kinds, 'unknown')}"


@lru_cache(maxsize=2)  # The tracks of an album share a cover.
def fit_picture(data: bytes, longest: int) -> bytes:
    """A picture as baseline JPEG, no side of which passes `longest`. It is never enlarged.

    One that is so already comes back as it is. One that cannot be read raises `AudioError`.
    """
    kind = image_mime(data).removeprefix("image/")
    try:
        decoder: Any = av.CodecContext.create("mjpeg" if kind == "jpeg" else kind, "r")
        decoder.options, decoder.thread_count = {"max_pixels": str(MAX_PIXELS)}, 1
        frame = (decoder.decode(av.Packet(data)) or decoder.decode(None))[0]
    except (av.FFmpegError, ValueError, IndexError):
        raise AudioError(
            "the picture is damaged, is not JPEG, PNG, WebP, GIF, BMP or TIFF, or has over "
            f"{MAX_PIXELS // 10**6} million pixels"
        ) from None
    scale = min(min(longest, _LONGEST_JPEG) / max(frame.width, frame.height), 1)
    if scale == 1 and decoder.profile == "Baseline" and frame.format.name in _PLAIN_JPEG:
        return data
    width, height = (max(round(side * scale), 1) for side in (frame.width, frame.height))
    rgba = frame.reformat(width, height, "rgba", interpolation="LANCZOS").to_ndarray()
    on_white = 255 - (255 - rgba[..., :3]).astype(np.uint16) * rgba[..., 3:] // 255
    return _jpeg(np.ascontiguousarray(np.rot90(on_white, frame.rotation // 90), np.uint8))


def _jpeg(rgb: np.ndarray) -> bytes:
    frame = av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format="yuvj420p")
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "yuvj420p"
    # FFmpeg writes the JFIF header, which old players look for, only if pixels have a shape.
    encoder.sample_aspect_ratio = encoder.time_base = Fraction(1)
    encoder.options = {"qmin": _QUANTISER, "qmax": _QUANTISER, "flags": "+bitexact"}
    encoder.thread_count = 1
    return b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode(None)]))
