"""The spellings of a request that mean the same route."""

from starlette.types import Scope

# Below these a final slash is ignored. A redirect would have to guess the scheme behind a proxy.
API_FOLDERS = ("/v1/", "/v2/", "/health/", "/metrics/")
# A page's links are relative, so it has one address.
PAGES = {"": "/", "/docs/": "/docs"}


def route_path(scope: Scope) -> str:
    """Without the prefix under which the app is mounted."""
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))


def as_routed(scope: Scope, prefix: str) -> Scope:
    """HEAD becomes GET, and a proxy may have taken `prefix` off or left it on."""
    if scope["method"] == "HEAD":
        scope = {**scope, "method": "GET"}
    if prefix and not scope.get("root_path"):
        path = scope["path"]
        has_it = f"{path}/".startswith(f"{prefix}/") and not f"{path}/".startswith(API_FOLDERS)
        scope = {**scope, "root_path": prefix, "path": path if has_it else prefix + path}
    if scope["path"].endswith("/") and route_path(scope).startswith(API_FOLDERS):
        is_escaped = not (scope.get("raw_path") or b"/").endswith(b"/")
        scope = scope if is_escaped else {**scope, "path": scope["path"][:-1]}
    return scope
