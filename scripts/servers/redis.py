"""Redis as a local process."""

from scripts.servers.install import program
from scripts.servers.process import HOST, Command, Server


class RedisServer(Server):
    """Keeps nothing on disk unless `arguments`, which go to `redis-server`, ask for it."""

    def __init__(self, *arguments: str) -> None:
        super().__init__()
        self.url = f"redis://{HOST}:{self.port}/0"
        self.arguments = list(arguments)
        self.config = self.folder / "redis.conf"
        self.config.write_text(f'bind {HOST}\nport {self.port}\nsave ""\n')

    def command(self) -> Command:
        return [program("redis-server"), self.config, *self.arguments]

    def is_ready(self, output: str) -> bool:
        return "Ready to accept connections" in output or "Sentinel ID is" in output
