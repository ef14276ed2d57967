"""A large reply, which holds its memory for as long as its reader takes."""

import asyncio
from contextlib import suppress

from starlette.types import Message, Send

from nearfit.runtime.services import Services

PIECE_BYTES = 2**18


async def send_in_pieces(services: Services, message: Message, send: Send) -> None:
    """Sent whole, it would wait in the server's buffer, where the budget cannot see it.

    If the reader stops, the reply is left unfinished, and the server closes the connection.
    """
    body, seconds = message["body"], services.settings.client_timeout_seconds
    with services.memory.counting(len(body)), suppress(TimeoutError):
        for start in range(0, len(body), PIECE_BYTES):
            end = start + PIECE_BYTES
            is_last = end >= len(body) and not message.get("more_body")
            async with asyncio.timeout(seconds):
                await send({**message, "body": body[start:end], "more_body": not is_last})
