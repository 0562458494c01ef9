"""Kafka's jars: fetched from Maven Central once, then found in the user's cache."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from comity.errors import BusError

KAFKA_VERSION = "4.1.1"

_SERVER = f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}"
# Beyond what the server brings, these depend only on Kafka Connect, which nothing here runs.
_WITHOUT_DEPENDENCIES = (
    f"org.apache.kafka:kafka-tools:{KAFKA_VERSION}",
    "org.slf4j:slf4j-simple:1.7.36",
)


def kafka_jars() -> Path:
    """The directory of jars. It appears in one rename, so if it exists it is complete."""
    jars = user_cache_path("comity") / f"kafka-{KAFKA_VERSION}"
    if jars.is_dir():
        return jars
    print(f"Fetching Apache Kafka {KAFKA_VERSION} into {jars} (first run only)", file=sys.stderr)
    staging = jars.with_name(f"{jars.name}.partial")
    try:
        jars.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{jars}.lock"):
            if not jars.is_dir():
                # jgo writes in place, and would trust a file that an interruption cut short.
                shutil.rmtree(staging, ignore_errors=True)
                _download(staging).rename(jars)
                shutil.rmtree(staging)
    except (OSError, RuntimeError) as error:
        raise BusError(f"cannot fetch Kafka from Maven Central into {jars}: {error}") from error
    return jars


def _download(staging: Path) -> Path:
    from jgo.maven import Artifact, MavenContext
    from tqdm import tqdm

    jars = staging / "jars"
    jars.mkdir(parents=True)
    maven = MavenContext(repo_cache=staging / "repository", timeout=60)
    server, needed = maven.resolver.resolve([maven.create_dependency(_SERVER)])
    wanted = [
        *server,
        *(dependency for dependency in needed if dependency.scope in ("compile", "runtime")),
        *map(maven.create_dependency, _WITHOUT_DEPENDENCIES),
    ]
    with ThreadPoolExecutor(8) as pool:
        files = pool.map(Artifact.resolve, [dependency.artifact for dependency in wanted])
        for file in tqdm(files, total=len(wanted), unit="jar", leave=False, disable=None):
            file.rename(jars / file.name)
    return jars
