"""Serve a run's local jobs: forking.py SNAPSHOT LISTENING_SOCKET"""

import socket
import sys
from pathlib import Path

from outdomain.jobs.forking import serve

serve(Path(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
