"""Adds packages from conda-forge to an environment, and changes none that is there.

This runs on the machine's own Python, which may be as old as 3.8. It honours HTTPS_PROXY, SSL_CERT_FILE, and conda's
variable for a mirror, CONDA_CHANNEL_ALIAS.
"""

from __future__ import annotations

import argparse
import asyncio
import os
import sys
from pathlib import Path
from typing import Any

CHANNEL = "conda-forge"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rattler", required=True, help="the folder into which py-rattler was unpacked")
    parser.add_argument("--prefix", type=Path, required=True, help="the environment")
    parser.add_argument("--downloads", type=Path, required=True, help="a folder for the index and the packages")
    parser.add_argument("--counter", type=Path, required=True, help="a file for the number of bytes downloaded")
    parser.add_argument("--install", nargs="+", required=True, help="the specs to install")
    parser.add_argument("--leave-room-for", nargs="+", required=True, help="all specs that may ever be installed")
    return parser.parse_args()


def download_counter(counter: Path) -> Any:
    """A reporter for rattler, which keeps in the file `counter` how many bytes have arrived."""
    from rattler import InstallerReporter

    bytes_by_download: dict[int, int] = {}

    class Counter(InstallerReporter):  # type: ignore[misc]
        def on_download_start(self, cache_entry: int) -> int:
            download = len(bytes_by_download)
            bytes_by_download[download] = 0
            return download

        def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
            bytes_by_download[download_idx] = progress

        def on_download_completed(self, download_idx: int) -> None:
            counter.write_bytes(sum(bytes_by_download.values()).to_bytes(8, "little"))

    return Counter()


async def add_packages(arguments: argparse.Namespace) -> None:
    import rattler

    mirror = os.environ.get("CONDA_CHANNEL_ALIAS")
    configuration = rattler.ChannelConfig(mirror.rstrip("/") + "/") if mirror else rattler.ChannelConfig()
    client = rattler.Client([rattler.networking.RetryMiddleware()])
    gateway = rattler.Gateway(cache_dir=arguments.downloads / "index", client=client)

    async def solve(specs: list[str], pinned: list[Any]) -> list[Any]:
        records = await rattler.solve(
            [rattler.Channel(CHANNEL, configuration)],
            specs,
            gateway=gateway,
            pinned_packages=pinned,
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        return list(records)

    print(f"Choosing packages from {CHANNEL}", flush=True)
    installed = [rattler.PrefixRecord.from_path(path) for path in arguments.prefix.glob("conda-meta/*.json")]
    installed_names = [record.name.normalized for record in installed]
    everything = await solve(arguments.leave_room_for + installed_names, pinned=installed)
    wanted = await solve(arguments.install + installed_names, pinned=everything)

    print(f"Installing {len(wanted) - len(installed)} packages from {CHANNEL}", flush=True)
    await rattler.install(
        wanted,
        arguments.prefix,
        cache_dir=arguments.downloads / "packages",
        ignored_packages=set(installed_names),
        client=client,
        reporter=download_counter(arguments.counter),
    )


def main() -> None:
    arguments = parse_arguments()
    sys.path.insert(0, arguments.rattler)
    try:
        asyncio.run(add_packages(arguments))
    except Exception as error:  # noqa: BLE001
        # rattler's errors share no class, and run over several lines. The runner shows only the last line.
        sys.exit(" ".join(str(error).split()) or repr(error))


if __name__ == "__main__":
    main()
