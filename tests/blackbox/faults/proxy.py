"""Stands between the nodes and Redis on loopback, and cuts a connection around a chosen kind of write.

It can also put the time that Redis tells back.
"""

import contextlib
import socket
import socketserver
import threading

from .writes import kinds_of


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, redis_port, seconds_behind=0):
        super().__init__(("127.0.0.1", 0), Relay)
        self.redis_port, self.url = redis_port, f"redis://127.0.0.1:{self.server_address[1]}"
        self.seconds_behind = seconds_behind
        self.lock, self.plan, self.has_cut = threading.Lock(), None, threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def arm(self, kind, moment):
        """Cuts the next write of this kind, "before" or "after" Redis runs it. Its sender hears nothing either way."""
        self.has_cut.clear()
        self.plan = kind, moment

    def moment_for(self, command):
        with self.lock:
            if self.plan and self.plan[0] in kinds_of(command):
                (_, moment), self.plan = self.plan, None
                return moment
        return None


class Relay(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.is_cut = False
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.server.redis_port)) as redis:
            redis.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = threading.Thread(target=self.relay_replies, args=[redis], daemon=True)
            replies.start()
            try:
                self.relay_commands(redis)
            finally:
                # Redis runs what it was sent before it sees the end and hangs up.
                redis.shutdown(socket.SHUT_WR)
                replies.join()
        if self.is_cut:
            self.server.has_cut.set()

    def relay_commands(self, redis):
        while not self.is_cut and (header := self.rfile.readline()):
            raw, command = [header], []
            for _ in range(int(header[1:])):
                if not (length := self.rfile.readline()):
                    return
                raw += [length, self.rfile.read(int(length[1:]) + 2)]
                command.append(raw[-1][:-2])
            if command == [b"TIME"] and self.server.seconds_behind:
                script = f"local now = redis.call('TIME') return {{now[1] - {self.server.seconds_behind}, now[2]}}"
                raw = [f'EVAL "{script}" 0\r\n'.encode()]
            moment = self.server.moment_for(command)
            self.is_cut = moment is not None
            if moment != "before":
                redis.sendall(b"".join(raw))

    def relay_replies(self, redis):
        with contextlib.suppress(OSError):
            while data := redis.recv(1 << 16):
                if not self.is_cut:
                    self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)
