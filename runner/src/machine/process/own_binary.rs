//! Starts the runner's own binary again, and tells a child where its shared libraries are.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

/// This binary again, with `name` for its argument, which is usually one of its hidden commands.
/// The child looks for shared libraries in `library_folder` first.
pub fn own_command(name: &str, library_folder: Option<&Path>) -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("runner").arg(name);
    find_libraries_in(&mut command, library_folder);
    command
}

/// Has `command` look for shared libraries in `first`, and then where the runner itself does.
pub fn find_libraries_in<'f>(command: &mut Command, first: impl IntoIterator<Item = &'f Path>) {
    let mut folders = Vec::from_iter(first.into_iter().map(Path::to_owned));

    let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    for folder in env::split_paths(&inherited) {
        // A toolkit's stub of the driver would be found before the real one.
        if folder.is_absolute() && !folder.ends_with("stubs") {
            folders.push(folder);
        }
    }

    match env::join_paths(folders) {
        Ok(joined) => {
            command.env("LD_LIBRARY_PATH", joined);
        }
        Err(error) => tracing::debug!("leaving a child's LD_LIBRARY_PATH as it is: {error}"),
    }
}
