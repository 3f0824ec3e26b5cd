//! Mocks of a GPU's driver and of g++, and NumPy. Each is made once, and shared by all tests.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::{env, fs};

use super::process::Run;

/// A version of CUDA, as a driver reports it, that is later than any toolkit's.
const NEWEST_DRIVER: u32 = 99_000;

/// A folder that all tests share, and that lasts from one `cargo test` to the next.
pub fn shared_folder(name: &str) -> PathBuf {
    let top = Path::new(env!("CARGO_TARGET_TMPDIR"));
    top.canonicalize().unwrap().join(name)
}

/// The environment of a machine whose GPU is the [mock driver](driver).
pub fn mock_gpu() -> [(&'static str, PathBuf); 1] {
    [("LD_LIBRARY_PATH", driver(NEWEST_DRIVER))]
}

/// The folder of a mock driver of this CUDA version, whose device memory is the host's.
pub fn driver(version: u32) -> PathBuf {
    const SOURCE: &str = include_str!("../fixtures/host_driver.c");
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

    let mut hasher = DefaultHasher::new();
    SOURCE.hash(&mut hasher);
    let name = format!("driver-{version}-{:x}", hasher.finish());
    let folder = shared_folder(&name);

    let _turn = ONE_AT_A_TIME.lock().unwrap();
    // The link is made last, so it shows that the library is whole.
    let link = folder.join("libcuda.so.1");
    if !link.exists() {
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("driver.c"), SOURCE).unwrap();
        Command::new("gcc")
            // As with the real one, a build then needs it by this name and not by its path.
            .arg("-Wl,-soname,libcuda.so.1")
            .arg(format!("-DVERSION={version}"))
            .args([
                "-shared",
                "-fPIC",
                "-pthread",
                "-o",
                "libcuda.so",
                "driver.c",
            ])
            .current_dir(&folder)
            .succeeds();
        symlink("libcuda.so", link).unwrap();
    }
    folder
}

/// A folder for `PYTHONPATH` with which Python finds NumPy. It is installed there if need be.
pub fn numpy() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = shared_folder("python");
        let import = Command::new("python3")
            .args(["-c", "import numpy"])
            .env("PYTHONPATH", &folder)
            .output()
            .unwrap();
        if !import.status.success() {
            Command::new("python3")
                .args(["-m", "pip", "install", "--quiet", "--upgrade", "numpy"])
                .arg("--target")
                .arg(&folder)
                .succeeds();
        }
        folder
    });
    &FOLDER
}

/// An environment whose g++ first runs `script`, if its arguments match the shell's `pattern`.
///
/// The path of g++ is part of a build's key. So every test uses the same wrapper, which takes its
/// script from a variable, and the runner's glue is compiled only once for all of them.
pub fn gxx_that(pattern: &str, script: &str) -> [(&'static str, String); 2] {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = shared_folder("wrapped-gxx/bin");
        let wrapper = folder.join("g++");
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("runner/tests/fixtures/gxx.sh");
        fs::create_dir_all(&folder).unwrap();
        // `-C` leaves an equal file alone. A new one would put every cached build out of date.
        Command::new("install")
            .arg("-C")
            .arg(source)
            .arg(wrapper)
            .succeeds();
        folder
    });
    let path = format!("{}:{}", FOLDER.display(), env::var("PATH").unwrap());
    let hook = format!(r#"case "$*" in {pattern}) {script};; esac"#);
    [("PATH", path), ("CUDA_EXAMPLE_BEFORE_GXX", hook)]
}
