"""What the servers of both tests share: their pages, scripts and style, and how they answer."""

from importlib.resources import files
from string import Template
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from strategies import InputError
from stream.report import stylesheet
from stream.wording import printable

_TEXTS = {
    file.name: file.read_text(encoding="utf-8")
    for file in files(__package__).joinpath("pages").iterdir()
}


def page(name: str, body: str | None = None) -> web.Response:
    """One of the pages in `pages/`, or the given markup in their frame."""
    body = body or Template(_TEXTS[f"{name}.html"]).substitute(player=_TEXTS["player.html"])
    text = Template(_TEXTS["frame.html"]).substitute(page=name, body=body)
    return web.Response(text=text, content_type="text/html")


def sound(wav: bytes) -> web.Response:
    """Not as a file, whose date and tag would be clues."""
    return web.Response(body=wav, content_type="audio/wav")


async def posted(request: web.Request, key: str) -> Any:
    """One value from a JSON object, or None."""
    try:
        return (await request.json())[key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def new_app() -> web.Application:
    static = {name: (text, "text/javascript") for name, text in _TEXTS.items() if ".js" in name}
    static["listening.css"] = stylesheet() + _TEXTS["listening.css"], "text/css"

    async def asset(request: web.Request) -> web.Response:
        text, kind = static[request.path.removeprefix("/static/")]
        return web.Response(text=text, content_type=kind)

    @web.middleware
    async def explain(request: web.Request, handler: Handler) -> web.StreamResponse:
        """A full disk or a missing file can be mended, and the page then tries again."""
        try:
            return await handler(request)
        except (InputError, OSError) as error:
            raise web.HTTPServiceUnavailable(text=printable(error)) from None

    app = web.Application(middlewares=[explain])
    app.router.add_routes(web.get(f"/static/{name}", asset) for name in static)
    return app
