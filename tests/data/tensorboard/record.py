"""Has TensorBoard's own writer record events.bin. It needs the tensorboard package."""

from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

SCALARS = {"loss": 0.1, "eval/" + "long" * 40: -2.0, "huge": float("inf"), "zero": 0.0}
summary = Summary(value=[Summary.Value(tag=tag, simple_value=x) for tag, x in SCALARS.items()])

with Path(__file__).with_name("events.bin").open("wb") as file:
    for event in [
        Event(wall_time=1.5, file_version="brain.Event:2"),
        Event(wall_time=1.5, session_log=SessionLog(status=SessionLog.START)),
        Event(wall_time=1700000000.25, step=5_000_000_000, summary=summary),
    ]:
        RecordWriter(file).write(event.SerializeToString())
