"""The build hook that puts Lucene's jars and the sample data into the package.

Run as a script, it only fetches the jars: hatch_build.py FOLDER [VERSION]
"""

import hashlib
import shutil
import sys
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname
from xml.etree import ElementTree

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from jgo.maven import MavenContext

GROUP = "org.apache.lucene"
VERSION, OLDEST, NEWEST = "10.3.2", "10.0.0", "10.6.1"  # the package's own, and two for tests
ARTIFACTS = ("lucene-analysis-common", "lucene-core", "lucene-queries")
SHA256 = {
    "10.0.0": (
        "af703beb0898514a1c2d8dd58ac94fa14a6275398288482e1b9cd85f07d56912",
        "ab187a10018d1e889624ef9e60b6fff0349c6315965b5087bdad0243a735f941",
        "2b0372c2d19dac6fb0eb7bc9ccf2dfe7211954d7c82a77c00d15bb5c2ae4196d",
    ),
    "10.3.2": (
        "1403e0df203a9037628015bcd9ca46cfa899430bdfb939374ccecc34cdcdf46b",
        "c835a3cc27cd572c2c8d93771c53adfe97bc11e1abcc353b87a5d290f8a01a08",
        "45f9894d2aa3d143a79a980fa941d72f733b4ebd4be66c0b1a79d428e6a0db57",
    ),
    "10.6.1": (
        "5da88c28ec641d7262c18a76f45b8c0f65aefd524549168a5c0795de9098b185",
        "13a83b0285b887009bc9f5c02bef91638bf762dc43a74b612cb0cbcc8fe9606c",
        "f3bd02a29eacbf7d1653faf9751c8b95841fe4b3e2eb95c92d2a6799df31e051",
    ),
}
JARS = "recsys/index/jars"


class BuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        fetch_jars(Path(self.root, JARS))
        if version != "editable":
            build_data["force_include"] |= {JARS: JARS, "data/films": "recsys/sample"}


def fetch_jars(folder: Path, version: str = VERSION) -> None:
    """Leave the pinned jars in `folder`, and no others, with Lucene's licence and notice."""
    folder.mkdir(parents=True, exist_ok=True)
    wanted = [folder / f"{artifact}-{version}.jar" for artifact in ARTIFACTS]
    for stale in set(folder.glob("*.jar")) - set(wanted):
        stale.unlink()
    for jar, artifact, pinned in zip(wanted, ARTIFACTS, SHA256[version], strict=True):
        if not (jar.exists() and _digest(jar) == pinned):
            if _digest(found := _download(artifact, version)) != pinned:
                raise SystemExit(
                    f"{found} does not have the pinned SHA-256 sum; delete it and try again"
                )
            shutil.copyfile(found, jar)
    with zipfile.ZipFile(folder / f"lucene-core-{version}.jar") as core:
        for name in ("LICENSE.txt", "NOTICE.txt"):
            (folder / name).write_bytes(core.read(f"META-INF/{name}"))


def _download(artifact: str, version: str) -> Path:
    mirror, name = _mirror(), f"{artifact}-{version}.jar"
    address = urlsplit(mirror or "")
    try:
        if address.scheme == "file":  # which jgo does not take
            folder = Path(url2pathname(address.path), *GROUP.split("."), artifact, version)
            return (folder / name).resolve(strict=True)
        maven = MavenContext(remote_repos=mirror and {"mirror": mirror}, timeout=60)
        return maven.project(GROUP, artifact).at_version(version).artifact().resolve()
    except (OSError, RuntimeError, ValueError) as error:
        where = f"the mirror {address.hostname or address.path} of ~/.m2/settings.xml"
        raise SystemExit(
            f"cannot get {name} from {where if mirror else 'Maven Central'} "
            f"({type(error).__name__}); check the network or that file, or put Lucene's jars "
            f"({', '.join(ARTIFACTS)}) into {JARS}"
        ) from None


def _digest(jar: Path) -> str:
    return hashlib.sha256(jar.read_bytes()).hexdigest()


def _mirror() -> str | None:
    """The mirror of Maven's central repository in the user's settings, which jgo does not read."""
    settings = Path.home() / ".m2" / "settings.xml"
    if not settings.exists():
        return None
    mirrors = [
        ({name.strip() for name in mirror.findtext("{*}mirrorOf", "").split(",")}, url.strip())
        for mirror in ElementTree.parse(settings).iterfind("{*}mirrors/{*}mirror")
        if (url := mirror.findtext("{*}url"))
    ]
    # As in Maven, a mirror of that repository alone comes before any pattern.
    for names, url in sorted(mirrors, key=lambda mirror: mirror[0] != {"central"}):
        if names & {"central", "*", "external:*"} and "!central" not in names:
            return url.rstrip("/")
    return None


if __name__ == "__main__":
    fetch_jars(Path(sys.argv[1]), *sys.argv[2:])
