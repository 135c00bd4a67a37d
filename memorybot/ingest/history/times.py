"""Parses the timestamps of chat exports."""

import re
from datetime import datetime


def parse_time(value: object) -> datetime:
    """Parse ISO 8601, as local time if it has no offset, or seconds since the epoch. Raises ValueError."""
    try:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return datetime.fromtimestamp(value).astimezone()
        time = datetime.fromisoformat(re.sub(r"^(\d{4})/(\d\d)/", r"\1-\2-", str(value).strip().upper()))
        time = time if time.tzinfo else time.astimezone()
        time.timestamp()
    except (OverflowError, OSError) as error:
        raise ValueError(f"{value} is out of range") from error
    return time
