from queue import Empty
from typing import Any

from kombu.transport import sqlalchemy

WAITING = "SELECT 1 FROM kombu_message JOIN kombu_queue q ON q.id = queue_id WHERE visible AND q.name = ? LIMIT 1"


class Channel(sqlalchemy.Channel):
    def _get(self, queue: str, timeout: float | None = None) -> Any:
        """It looks before it takes the write lock, since an idle worker asks five times a second."""
        with self.session.get_bind().connect() as database:
            if not database.exec_driver_sql(WAITING, (queue,)).first():
                raise Empty
        return super()._get(queue)


class Transport(sqlalchemy.Transport):
    """The queue in an SQLite file. The interval cannot be an option, since kombu hands those on to SQLAlchemy."""

    Channel = Channel
    polling_interval = 0.2
