"""Hands a job to the run's fork server. Every job starts here, so this imports next to nothing."""

import os
import socket

SERVER = "OUTDOMAIN_SERVER"  # the variable that holds the path of its socket
DECLINED = 255


def hand_over(key: str) -> int | None:
    """The job's exit status, or None if this process must run the job itself."""
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(os.environ[SERVER])
            socket.send_fds(server, [key.encode()], [1, 2])
            reply = server.recv(1) or b"\1"  # no reply: the job was killed
        except (KeyError, OSError):
            return None
        except KeyboardInterrupt:
            return 130
    return None if reply[0] == DECLINED else reply[0]
