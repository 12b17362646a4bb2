"""config.yaml: its syntax, its settings, and the messages for mistakes in it."""

from outdomain.config.loading import load_config
from outdomain.config.settings import Config, Task

__all__ = ["Config", "Task", "load_config"]
