"""The HTTP service and its page, as an ASGI application. It needs the extra `serve`."""

from recsys.extras import from_extra

with from_extra("serve"):
    from recsys.web.app import create_app

__all__ = ["create_app"]
