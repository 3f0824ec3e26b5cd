//! The devices that confined code may open. Root owns every disk, so a pattern here must match
//! nothing but a GPU.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use crate::machine::folders;

const HARMLESS: [&str; 3] = ["null", "zero", "full"];

/// The devices of NVIDIA's driver on a desktop or a server.
const NVIDIA: [&str; 5] = [
    "nvidia[0-9]*",
    "nvidiactl",
    "nvidia-uvm",
    "nvidia-uvm-tools",
    "nvidia-caps/nvidia-cap*",
];

/// This device is never allowed, since whoever can open it can partition a GPU.
const MIG_CONFIGURATION: &str = "nvidia-caps/nvidia-cap1";

/// The device through which WSL2 reaches the GPU.
const WSL: [&str; 1] = ["dxg"];

/// Every Jetson has this device.
const JETSON_MEMORY: &str = "nvmap";

/// The devices of a Jetson's GPU. From JetPack 6 on, CUDA needs the render nodes, which on any
/// other machine are the desktop's.
const JETSON: [&str; 7] = [
    JETSON_MEMORY,
    "nvhost-ctrl",
    "nvhost-gpu",
    "nvhost-*-gpu",
    "nvgpu/igpu[0-9]/*",
    "host1x-fence",
    "dri/renderD*",
];

/// The allowed devices that exist in the folder `dev`.
pub(super) fn allowed_in(dev: &Path) -> Vec<PathBuf> {
    let mut patterns = [&HARMLESS[..], &NVIDIA, &WSL].concat();
    if dev.join(JETSON_MEMORY).exists() {
        patterns.extend(JETSON);
    }
    patterns
        .into_iter()
        .flat_map(|pattern| folders::matching(dev, pattern))
        .filter(|path| is_character_device(path) && !path.ends_with(MIG_CONFIGURATION))
        .collect()
}

fn is_character_device(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.file_type().is_char_device())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::fs;

    use super::*;

    const NEVER_ALLOWED: &str = "nvme0 nvme0n1 nvme0n1p2 nvme-fabrics nvram ng0n1 sda mmcblk0 mem \
        kmsg tty dri/card0 nvidia-modeset nvidia-fs0 nvidia-nvswitchctl nvidia-caps/nvidia-cap1 \
        nvhost-vi nvhost-isp nvgpu/other";

    /// Makes a folder with all of these devices, and asserts that only those `wanted` are allowed.
    fn allows_exactly(wanted: &str, others: &str) {
        let dev = tempfile::tempdir().unwrap();
        for name in format!("{wanted} {others} {NEVER_ALLOWED}").split_whitespace() {
            let path = dev.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            // A link to /dev/null passes for a character device.
            std::os::unix::fs::symlink("/dev/null", path).unwrap();
        }
        fs::create_dir(dev.path().join("nvidia9-folder")).unwrap();

        let wanted: BTreeSet<_> = wanted
            .split_whitespace()
            .map(|name| dev.path().join(name))
            .collect();
        assert_eq!(BTreeSet::from_iter(allowed_in(dev.path())), wanted);
    }

    #[test]
    fn a_server_gives_its_gpus_and_no_disk() {
        allows_exactly(
            "null nvidia0 nvidia12 nvidiactl nvidia-uvm nvidia-caps/nvidia-cap12",
            "dri/renderD128",
        );
    }

    #[test]
    fn wsl_gives_its_gpu() {
        allows_exactly("zero dxg", "");
    }

    #[test]
    fn a_jetson_gives_its_gpu_and_no_camera() {
        allows_exactly(
            "nvmap nvhost-ctrl nvhost-gpu nvhost-ctrl-gpu nvhost-as-gpu nvgpu/igpu0/ctrl \
             dri/renderD128",
            "",
        );
    }
}
