"""A model's folder. Its manifest names the current version, so replacing it swaps the model."""

from __future__ import annotations

import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

from recsys.atomic import sync
from recsys.errors import ModelError
from recsys.store import files
from recsys.store.log import LOG, Log
from recsys.store.version import FORMAT_VERSION, RECORD, Version

MANIFEST = "manifest.json"
_LAST_REBUILD = "last-rebuild.json"
_LOCK = "rebuild.lock"
_VERSION = re.compile(r"v[0-9]{6,}")


class Manifest(NamedTuple):
    current: str | None  # None until the first build is done
    previous: str | None


class DamagedManifestError(ModelError):
    pass


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._manifest = str(self.path / MANIFEST)

    def stamp(self) -> files.FileStamp | None:
        """A value that changes with every swap."""
        return files.file_stamp(self._manifest)

    def manifest(self) -> Manifest:
        try:
            content = json.loads(Path(self._manifest).read_bytes())
            if content["kind"] != "recsys model":
                raise KeyError("kind")
            if content["format_version"] > FORMAT_VERSION:
                raise ModelError(
                    f"{self.path} has format version {content['format_version']}, and this recsys "
                    f"reads up to {FORMAT_VERSION}: upgrade recsys"
                )
            manifest = Manifest(content["current"], content["previous"])
            if not all(_VERSION.fullmatch(name) for name in manifest if name is not None):
                raise ValueError(manifest)
        except PermissionError as error:
            raise ModelError(f"cannot read {error.filename}: {error.strerror}") from error
        except (OSError, ValueError, KeyError, TypeError) as error:
            if (self.path / LOG).exists() and self._sealed():
                raise DamagedManifestError(
                    f"{self._manifest} is missing or damaged: run `recsys rebuild {self.path}`"
                ) from error
            found = "is not a recsys model" if self.path.exists() else "does not exist"
            raise ModelError(f"{self.path} {found}; `recsys build` makes a model") from error
        return manifest

    def recovered_manifest(self) -> Manifest:
        """The manifest or, if it is damaged, one that names the newest versions."""
        try:
            return self.manifest()
        except DamagedManifestError:
            current, *older = self._sealed()
            return Manifest(current, older[0] if older else None)

    def current(self) -> Version:
        name = self.manifest().current
        if name is None:
            raise ModelError(
                f"the first build of {self.path} has not finished; wait, or build again"
            )
        return Version.read(self.path / name)

    def check_claim(self) -> bool:
        """Refuse a folder that holds something other than a model. Is there no model yet?"""
        if self.path.exists() and not self.path.is_dir():
            raise ModelError(f"{self.path} is a file; name a folder for the model")
        names = {entry.name for entry in self.path.iterdir()} if self.path.exists() else set()
        if names <= {_LOCK, "manifest.draft", "lost+found"}:
            return True
        try:
            return self.recovered_manifest().current is None
        except ModelError as error:
            if error.__cause__ is None:
                raise
            raise ModelError(
                f"{self.path} holds files that are not a model; name a new or empty folder"
            ) from error

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One build, rollback or backup at a time. Readers and updates do not wait."""
        from filelock import FileLock

        with files.writing(self.path), FileLock(self.path / _LOCK):
            yield

    @contextmanager
    def building(self) -> Iterator[None]:
        """Leave the outcome for monitoring, and nothing else of a failure. The lock is held."""
        note, ok = self.path / _LAST_REBUILD, False
        try:
            self.sweep()
            # A process that is killed leaves this note behind, and lets go of the lock.
            before = self._outcome(is_running=False)
            files.replace_json(note, {"at": time.time(), "ok": False, "while_running": before})
            yield
            ok = True
        finally:
            with suppress(OSError):
                self.sweep()
                files.replace_json(note, {"at": time.time(), "ok": ok})

    def last_build(self) -> dict[str, Any] | None:
        """When the last build or rebuild ended (`at`), and whether it was `ok`."""
        outcome = self._outcome(is_running=True)
        if outcome != self._outcome(is_running=False):
            from filelock import FileLock

            with suppress(OSError), FileLock(self.path / _LOCK).acquire(blocking=False):
                return self._outcome(is_running=False)
        return outcome

    def _outcome(self, is_running: bool) -> dict[str, Any] | None:
        try:
            note = json.loads((self.path / _LAST_REBUILD).read_bytes())
        except (OSError, ValueError):
            return None
        before = note.pop("while_running", note)
        return before if is_running else note

    def new_version_path(self) -> Path:
        last = max((int(name[1:]) for name in self._versions()), default=0)
        path = self.path / f"v{last + 1:06}"
        path.mkdir()
        return path

    def swap(self, manifest: Manifest) -> None:
        sync(self.path)
        content = {"kind": "recsys model", "format_version": FORMAT_VERSION, **manifest._asdict()}
        files.replace_json(Path(self._manifest), content)

    def sweep(self) -> None:
        """Delete the versions that the manifest does not name."""
        for name in set(self._versions()) - set(self.recovered_manifest()):
            (self.path / name / RECORD).unlink(missing_ok=True)
            # Windows deletes no file that a reader has mapped, so a later sweep takes the rest.
            shutil.rmtree(self.path / name, ignore_errors=True)

    def roll_back(self) -> None:
        self.manifest()
        with self.locked():
            current, previous = self.manifest()
            if previous is None:
                raise ModelError(f"{self.path} has no previous version to go back to")
            Version.read(self.path / previous).verify()
            self.swap(Manifest(previous, current))

    def back_up(self, destination: str | os.PathLike[str]) -> None:
        """Copy the current version and the log, while the model serves and changes."""
        copy = Folder(destination)
        self.manifest()
        if copy.path.exists() and (not copy.path.is_dir() or any(copy.path.iterdir())):
            raise ModelError(f"{copy.path} is not empty; name a new folder for the backup")
        # Nothing can rebuild a read-only model, and nothing can lock it.
        with (
            self.locked() if os.access(self.path, os.W_OK) else nullcontext(),
            files.writing(copy.path),
        ):
            version = self.current()
            version.verify()
            with files.filling(copy.path):
                for name in [*version.record.files, RECORD]:
                    files.copy(version.path / name, copy.path / version.path.name / name)
                Log(self.path).copy_to(copy.path)
                for entry in copy.path.rglob("*"):
                    sync(entry)
                copy.swap(Manifest(version.path.name, None))

    def _versions(self) -> list[str]:
        entries = self.path.iterdir() if self.path.is_dir() else ()
        return sorted(entry.name for entry in entries if _VERSION.fullmatch(entry.name))

    def _sealed(self) -> list[str]:
        """The finished versions, newest first. Names mislead: a scrubbed copy gets a late one."""
        times = {}
        for name in self._versions():
            with suppress(ModelError):
                times[name] = Version.read(self.path / name).record.built_at
        return sorted(times, key=lambda name: (times[name], name), reverse=True)
