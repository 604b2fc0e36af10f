"""Access control: the Host and Origin checks, the security headers, and the token."""

import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass, field

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lookalike.apps.web.rendering import render_page

# Any port is allowed, for tunnels. Other host names are rejected, which prevents DNS rebinding.
_LOOPBACK_HOST_PATTERN = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?", re.IGNORECASE)
_SECURITY_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; connect-src 'self';"
    " style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'self';"
    " frame-ancestors 'none'",
    "cache-control": "no-store",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_UNAUTHORIZED_MESSAGE = (
    "This request needs the token that `lookalike serve` printed. In a browser, open that address"
    " again. In a program, send the header `Authorization: Bearer TOKEN`."
)


def generate_token() -> str:
    """Return 192 random bits as hexadecimal digits."""
    return secrets.token_hex(24)


@dataclass(frozen=True)
class SameOriginMiddleware:
    """Rejects a foreign Host or Origin header, and adds security headers to every response."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        app = self.app
        if scope["type"] == "http" and not _is_same_origin(Headers(scope=scope)):
            reason = "This server accepts only same-origin requests to 127.0.0.1 or localhost."
            app = JSONResponse({"error": reason}, status_code=403)
        await app(scope, receive, send_with_headers)


def _is_same_origin(headers: Headers) -> bool:
    """Return whether Host is a loopback name, and every Origin header matches it."""
    host, origins = headers.get("host", ""), set(headers.getlist("origin"))
    return bool(_LOOPBACK_HOST_PATTERN.fullmatch(host)) and origins <= {f"http://{host}"}


@dataclass
class Credentials:
    """The server's secrets.

    Attributes:
        launch_token: Signs in once. It is for the browser that the server opens, whose command
            line other users can read.
        session_id: The cookie's value. Unlike `token`, it never outlives the process.
    """

    token: str
    launch_token: str | None = field(default_factory=generate_token)
    session_id: str = field(default_factory=generate_token)

    def redeem_token(self, candidate: str) -> bool:
        """Return whether `candidate` is a valid token. This uses up `launch_token`."""
        if self.launch_token and _is_equal(candidate, self.launch_token):
            self.launch_token = None
            return True
        return _is_equal(candidate, self.token)

    def is_authorized(self, request: Request) -> bool:
        """Return whether `request` has the session cookie, or `token` as a bearer token."""
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _is_equal(bearer.strip(), self.token):
            return True
        return _is_equal(request.cookies.get(_get_cookie_name(request), ""), self.session_id)


def _is_equal(candidate: str, secret: str) -> bool:
    """Return whether two strings are equal, in constant time."""
    return secrets.compare_digest(candidate.encode(), secret.encode())


def _get_cookie_name(request: Request) -> str:
    """Return a name with the port in it, since servers on different ports share their cookies."""
    return f"lookalike-{request.headers['host'].partition(':')[2]}"


@dataclass(frozen=True)
class TokenMiddleware:
    """Requires the token for every path except `open_paths` and the static files."""

    app: ASGIApp
    credentials: Credentials
    open_paths: Collection[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = self._intercept_request(Request(scope)) if scope["type"] == "http" else None
        await (response or self.app)(scope, receive, send)

    def _intercept_request(self, request: Request) -> Response | None:
        """Return the response that signs in or rejects `request`; None if it may proceed."""
        path, token = request.scope["path"], request.query_params.get("token")
        if path == "/" and token and self.credentials.redeem_token(token.strip()):
            response = RedirectResponse("/", status_code=303)
            response.set_cookie(
                _get_cookie_name(request), self.credentials.session_id, httponly=True
            )
            return response
        is_open = path in self.open_paths or path.startswith("/static/")
        if is_open or self.credentials.is_authorized(request):
            return None
        if path == "/":
            return render_page("sign_in.html", is_rejected=token is not None)
        if "text/html" in request.headers.get("accept", ""):
            return render_page("sign_in.html", status_code=401, is_rejected=False)
        return JSONResponse({"error": _UNAUTHORIZED_MESSAGE}, 401, {"www-authenticate": "Bearer"})
