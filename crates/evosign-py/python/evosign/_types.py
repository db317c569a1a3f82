"""Type aliases for the forms that arguments may take."""

from datetime import datetime, timedelta
from os import PathLike
from typing import TypeAlias

Data: TypeAlias = bytes | bytearray | memoryview
Text: TypeAlias = str | Data
FilePath: TypeAlias = str | PathLike[str]
Span: TypeAlias = timedelta | float | str
Time: TypeAlias = datetime | str
