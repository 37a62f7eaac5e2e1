"""What `accelerate launch` tells each process that it starts."""

import os


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def is_follower() -> bool:
    """The first process does everything. The others only share its training."""
    return process_count() > 1 and os.environ.get("RANK") != "0"
