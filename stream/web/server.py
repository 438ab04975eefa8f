"""An HTTP server that a web page from elsewhere can neither call nor frame."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler

from strategies import InputError

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


async def _harden(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


@asynccontextmanager
async def serve_http(app: web.Application, host: str, port: int) -> AsyncIterator[int]:
    """Serve the routes, and give the port: any free one if `port` is 0."""

    @web.middleware
    async def refuse_foreign_hosts(request: web.Request, handler: Handler) -> web.StreamResponse:
        """A web page can point its own name at 127.0.0.1, and would then be let in as local."""
        named = re.sub(r":\d*$", "", request.host.lower()).strip("[]")
        private = all(_is_loopback(address[0]) for address in runner.addresses)
        if private and named != host.lower() and not _is_loopback(named):
            raise web.HTTPForbidden(text="this server answers only to localhost and 127.0.0.1\n")
        return await handler(request)

    app.on_response_prepare.append(_harden)
    app.middlewares.append(refuse_foreign_hosts)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise InputError(
                f"cannot serve HTTP on {host}:{port} ({error.strerror}); choose another --http-port"
            ) from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
