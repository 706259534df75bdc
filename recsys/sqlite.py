"""SQLite's name for a file."""

from pathlib import PurePath


def sqlite_uri(path: PurePath, mode: str) -> str:
    """Of an absolute path. SQLite takes no host, so a Windows share's goes into the path."""
    rest = path.as_uri().removeprefix("file:")
    return f"file:{'' if rest.startswith('///') else '//'}{rest}?mode={mode}"
