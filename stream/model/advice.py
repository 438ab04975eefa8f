"""A verdict as an operator would say it: which setting, how it sounds, and how sure that is."""

from stream.model.audio import sounds
from stream.model.codecs import parse_codec
from stream.wording import Json, count


def advise(verdict: Json) -> list[str]:
    """A headline, then how the setting sounds, if that was measured."""
    codec, status = verdict["codec"], verdict["status"]
    if status == "infeasible":
        return [
            f"No setting meets {_required(verdict)}.",
            "Add a better setting to --codecs, or ask for less with --quality or --require.",
        ]
    if status != "certified":
        state = "Still measuring" if status == "racing" else "No certificate"
        why = [f"The cause: {verdict['withheld']}."] if "withheld" in verdict else []
        return [f"{state}. {codec} looks best so far." if codec else f"{state}.", *why]
    lines = [f"Certified: {codec} is the setting to use."]
    criteria = next(each["criteria"] for each in verdict["codecs"] if each["codec"] == codec)
    if (quality := criteria.get("quality")) and quality["mean"] is not None:
        mean = quality["mean"]
        lines.append(f"It sounds {sounds(mean)}: quality {mean:.1f} of 5, on average.")
    return lines


def ffmpeg_arguments(verdict: Json) -> str | None:
    return parse_codec(verdict["codec"]).ffmpeg if verdict["codec"] else None


def promise(verdict: Json) -> str:
    """What a certificate promises, of what, and on how much evidence."""
    evidence = count(verdict["measurements"], "measurement")
    pool, library = verdict["pool"] or 0, verdict.get("library", verdict["pool"])
    covered = f"the library's {count(pool, 'clip')}"
    if library != pool:
        covered = f"the {count(pool, 'clip')} raced on (the library now has {library or 0:,})"
    if unreadable := verdict.get("unreadable"):
        evidence += f", and leaves out {count(unreadable, 'drawn clip')} that could not be read"
    if capped := verdict.get("capped"):
        evidence += f". In {count(capped, 'measurement')}, a size or a time passed its ceiling"
    if "listeners" in verdict:
        evidence = f"{count(verdict['listeners'], 'listener')} on {count(verdict['items'], 'file')}"
        covered = "listeners and files like these"
    if verdict["status"] != "certified":
        return f"This rests on {evidence}."
    claims = [f"{c['require']} holds, give or take {c['slack']:g}" for c in verdict["constraints"]]
    among = f" that meets {_required(verdict)}" if claims else ""
    if verdict["minimize"] == "nominal" and not verdict["epsilon"]:
        claims.append(f"there is no smaller setting{among}")
    else:
        claims.append(
            "its {minimize} is within {epsilon:g} of the best".format(**verdict)
            + f" setting{among}"
        )
    sure = {
        "finite-sample": f"With {confidence(verdict)} confidence",
        "asymptotic": f"With roughly {confidence(verdict)} confidence",
        "none": "With no guarantee",
    }[verdict["guarantee"]]
    return f"{sure}, on average over {covered}: {', and '.join(claims)}. This rests on {evidence}."


def confidence(verdict: Json) -> str:
    return f"{100 * (1 - verdict.get('life_delta', verdict['delta'])):g}%"


def _required(verdict: Json) -> str:
    return " and ".join(constraint["require"] for constraint in verdict["constraints"])
