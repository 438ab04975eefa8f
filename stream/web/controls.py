"""The operator's routes: pause, resume, retry and redo."""

from ipaddress import ip_address
from typing import Any

from aiohttp import web

from stream.engine import Engine


def add_controls(app: web.Application, engine: Engine) -> None:
    async def pause(request: web.Request) -> web.Response:
        await _command(request)
        await engine.pause(paused := request.path.endswith("pause"))
        return web.json_response({"paused": paused})

    async def retry(request: web.Request) -> web.Response:
        jobs = []
        for id_ in _names(await _command(request), "ids"):
            if (job := engine.job(id_)) is None or job.state != "failed":
                raise web.HTTPBadRequest(text=f"there is no failed job {id_!r}")
            jobs.append(job)
        return web.json_response({"queued": await engine.retry(jobs)})

    async def redo(request: web.Request) -> web.Response:
        command = await _command(request)
        names = _names(command, "profiles") or list(engine.profiles)
        if unknown := set(names) - engine.profiles.keys():
            known = ", ".join(engine.profiles)
            raise web.HTTPBadRequest(text=f"there is no profile {unknown.pop()!r}; use {known}")
        jobs = [job for n in names for job in await engine.redo(n, bool(command.get("dry_run")))]
        uncertified = [n for n in names if not engine.status().profiles[n].choice.certified]
        return web.json_response({"queued": len(jobs), "uncertified": uncertified})

    for name, handler in (("pause", pause), ("resume", pause), ("retry", retry), ("redo", redo)):
        app.router.add_post(f"/api/{name}", handler)


async def _command(request: web.Request) -> dict[str, Any]:
    """A command's JSON body. There is no login, so only a program on this machine may send one.

    Browsers put an Origin on every POST, which keeps web pages out.
    """
    if not ip_address(request.remote or "0.0.0.0").is_loopback or "Origin" in request.headers:
        raise web.HTTPForbidden(text="controls work only from a program on the daemon's machine")
    try:
        command = await request.json() if request.body_exists else {}
    except (ValueError, RecursionError):
        command = None
    if not isinstance(command, dict):
        raise web.HTTPBadRequest(text="the body must be a JSON object")
    return command


def _names(command: dict[str, Any], key: str) -> list[str]:
    names = command.get(key, [])
    if not (isinstance(names, list) and all(isinstance(n, str) and n.isprintable() for n in names)):
        raise web.HTTPBadRequest(text=f'"{key}" must be a list of names')
    return names
