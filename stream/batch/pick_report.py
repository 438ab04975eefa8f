"""The operator's page for a `pick`: size against quality, predicted sizes, and the worst clips."""

from pathlib import Path
from statistics import fmean

from stream.batch.pick import Picked
from stream.model.status import Measurement
from stream.report import Axis, Cloud, Figure, Page, Whisker, forest, scatter
from stream.wording import describe, format_bytes

_WORST_CLIPS = 15


def pick_page(folder: Path, picked: Picked) -> Page:
    status, verdict = picked.status, picked.status.verdict
    predicted = {codec.name: status.predicted_bytes(codec) for codec in status.profile.codecs}
    headline, *explanation = describe(verdict.as_dict())
    page = Page(f"The best codec for {folder.absolute().name}", headline)
    size = predicted.get(verdict.codec or "")
    page.key_figures(
        {
            "Certified" if verdict.status == "certified" else "Leader": verdict.codec,
            "Audio": f"{status.pool.files:,} files, {status.pool.seconds / 3600:.1f} h",
            "Sources": format_bytes(status.pool.bytes),
            "Predicted size": format_bytes(size) if size else None,
            "Saved": f"{1 - size / status.pool.bytes:.0%}" if size else None,
        }
    )
    for line in explanation:
        page.paragraph(line)
    by_codec = {
        s.codec: [x for x in status.measurements if x.codec.name == s.codec] for s in verdict.codecs
    }
    by_codec = {codec: samples for codec, samples in by_codec.items() if samples}
    graded = all("peaq" in sample.values for sample in status.measurements)

    page.heading("Size against quality")
    if graded and by_codec:
        clouds = [
            Cloud(codec, [s.values["kbps"] for s in samples], list(map(_odg, samples)))
            for codec, samples in by_codec.items()
        ]
        caption = (
            "A dot for each clip, a large one for the mean. 0 is imperceptible, −4 very annoying."
        )
        page.figures(
            Figure(scatter(clouds, Axis("kbit/s"), Axis("ODG")), "Every measured clip", caption)
        )
    page.figures(
        *(
            Figure(
                forest(
                    {
                        s.codec: [Whisker("", each.low, each.mean, each.high)]
                        for s in verdict.codecs
                        if (each := s.criteria[name]).mean is not None
                    },
                    Axis(name),
                ),
                f"Mean {name}",
                "Each interval is for one codec alone, so they can overlap after a certificate.",
            )
            for name in verdict.codecs[0].criteria
        )
    )

    page.heading("Predicted size of the library")
    page.table(
        ["codec", "clips measured", "kbit/s", "mean ODG", "worst ODG", "size", "of the sources"],
        (
            [
                codec,
                len(samples),
                f"{fmean(s.values['kbps'] for s in samples):.0f}",
                f"{fmean(map(_odg, samples)):z.2f}" if graded else None,
                f"{min(map(_odg, samples)):z.2f}" if graded else None,
                format_bytes(predicted[codec]),
                f"{predicted[codec] / status.pool.bytes:.0%}",
            ]
            for codec, samples in by_codec.items()
        ),
    )
    page.paragraph(
        "Sizes leave out tags and art. A codec that was dropped early rests on few clips."
    )

    if graded and verdict.codec in by_codec:
        page.heading(f"The worst clips at {verdict.codec}")
        page.paragraph(
            "Listen to these. A certificate is about the mean; --guard sets a floor for every file."
        )
        page.table(
            ["file", "from", "ODG", "kbit/s"],
            (
                [
                    sample.clip.name,
                    "{}:{:02}".format(*divmod(int(sample.clip.offset), 60)),
                    f"{_odg(sample):z.2f}",
                    f"{sample.values['kbps']:.0f}",
                ]
                for sample in sorted(by_codec[verdict.codec], key=_odg)[:_WORST_CLIPS]
            ),
        )
    return page


def _odg(sample: Measurement) -> float:
    return -4 * sample.values["peaq"]
