import os
import sys
from types import SimpleNamespace

import psutil
import pytest

from ambient_awareness.actors.runtime import file_systems
from ambient_awareness.actors.runtime.file_systems import shared_kind

SHARED = ("nfs4", "cifs", "9p", "virtiofs", "fuse", "fuse.rclone", "fuse.grpcfuse", "fakeowner")
LOCAL = ("ext4", "overlay", "tmpfs", "fuseblk", "fuse.fuse-overlayfs")


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's table of mounts")
@pytest.mark.parametrize("kind", SHARED + LOCAL)
def test_a_share_is_known_by_its_type_even_for_a_path_not_made_yet(tmp_path, monkeypatch, kind):
    device = tmp_path.stat().st_dev
    row = f"1 1 {os.major(device)}:{os.minor(device)} / /home rw shared:1 - {kind} home rw\n"
    (tmp_path / "mounts").write_text(row)
    monkeypatch.setattr(file_systems, "MOUNTS", tmp_path / "mounts")
    assert shared_kind(tmp_path / "new/store.db") == (kind if kind in SHARED else None)


@pytest.mark.not_on_windows("every path there has a drive")
def test_off_linux_the_nearest_mount_point_decides(tmp_path, monkeypatch):
    (tmp_path / "share").mkdir()
    kinds = {"/": "apfs", str(tmp_path.resolve() / "share"): "smbfs"}
    mounts = [SimpleNamespace(mountpoint=path, fstype=kind) for path, kind in kinds.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert (shared_kind(tmp_path / "share/a"), shared_kind(tmp_path / "shared")) == ("smbfs", None)
