"""What the explorer refuses: other sites' requests, and large ones."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Room for 500 words of a script that takes nine bytes a letter in an address.
LONGEST_QUERY = 32_768

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; style-src 'self' 'unsafe-inline'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # The same port may serve another model tomorrow.
    "Cache-Control": "no-store",
}


class Guard:
    """Middleware. `host` is the name or address that the user asked the server to listen on."""

    def __init__(self, app: ASGIApp, host: str) -> None:
        self._app = app
        self._host = host.lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (refusal or self._app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self._is_ours(host, reached=scope["server"][0]):
            advice = "open the address that the command printed"
            return PlainTextResponse(f"Unknown host; {advice}.", 403)
        # Another site's image or form sends no Origin, but the browser says where it came from.
        # A link to the page itself may come from anywhere.
        foreign = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        own_origin = f"http://{host}"
        if headers.get("origin", own_origin) != own_origin or (foreign and scope["path"] != "/"):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if headers.get("content-length", "0") != "0" or "transfer-encoding" in headers:
            return PlainTextResponse("The explorer takes no uploads.", 413)
        if len(scope["query_string"]) > LONGEST_QUERY:
            return PlainTextResponse("This text is too long; type one sentence.", 414)
        return None

    def _is_ours(self, host: str, reached: str) -> bool:
        """Any other name might be another site's, rebound to this machine; an address cannot be."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name in ("localhost", self._host, reached):
                return True
            address = ipaddress.ip_address(name)
            return address.is_loopback or ipaddress.ip_address(self._host).is_unspecified
        except ValueError:
            return False
