"""Log lines, as text or as JSON, each with the id of the request behind it."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

from nearfit.api.request_ids import request_id


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        request = f" [{name}]" if (name := request_id.get()) else ""
        return f"{_moment(record)} {record.levelname}{request} {record.message}"


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": _moment(record),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            "exception": record.exc_info and self.formatException(record.exc_info),
            **getattr(record, "fields", {}),
        }
        return json.dumps({key: value for key, value in line.items() if value is not None})


def log_config(log_format: str) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"own": {"()": JsonFormatter if log_format == "json" else TextFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "own"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {"nearfit": {"level": "INFO"}, "uvicorn": {"level": "INFO"}},
    }


def _moment(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
