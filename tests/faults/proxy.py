"""A way to Redis on which a reply can get lost."""

import socket
import threading
from contextlib import suppress

from scripts.servers.process import HOST


class Proxy:
    def __init__(self, port):
        self._target = HOST, port
        self._listener = socket.create_server((HOST, 0))
        self.url = f"redis://{HOST}:{self._listener.getsockname()[1]}/0"
        self._doomed, self.lost = None, threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def lose_reply(self, marker):
        """The next request that holds these bytes is carried out, and then its connection cut."""
        self.lost.clear()
        self._doomed = marker

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._connect, args=[client], daemon=True).start()

    def _connect(self, client):
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            cut = threading.Event()
            threading.Thread(target=self._requests, args=[client, server, cut], daemon=True).start()
            with suppress(OSError):
                while (reply := server.recv(1 << 16)) and not cut.is_set():
                    client.sendall(reply)
            if cut.is_set():
                self.lost.set()
            client.shutdown(socket.SHUT_RDWR)

    def _requests(self, client, server, cut):
        with suppress(OSError):
            while request := client.recv(1 << 16):
                if (marker := self._doomed) and marker in request:
                    self._doomed = None
                    cut.set()
                server.sendall(request)
            server.shutdown(socket.SHUT_RDWR)
