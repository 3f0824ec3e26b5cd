//! The folders in which a compiler looks for headers and libraries.

use std::env;
use std::path::{Component, Path, PathBuf};

/// The absolute folders that a compiler searches, with those that do not exist yet.
#[derive(Clone, Debug, Default)]
pub struct CompilerSearchPath {
    /// The folders that are searched for headers.
    pub headers: Vec<PathBuf>,
    /// The folders that are searched for libraries.
    pub libraries: Vec<PathBuf>,
}

impl CompilerSearchPath {
    /// Reads what the host compiler prints when it is given `-v`.
    pub fn parse(log: &str) -> Self {
        let mut search = Self::default();
        let mut is_in_list = false;
        for line in log.lines() {
            if let Some(quoted) = line.strip_prefix("ignoring nonexistent directory ") {
                search.headers.push(quoted.trim_matches('"').into());
            } else if let Some(folders) = line.strip_prefix("LIBRARY_PATH=") {
                search.libraries.extend(env::split_paths(folders));
            } else if line.ends_with("search starts here:") {
                is_in_list = true;
            } else if line == "End of search list." {
                is_in_list = false;
            } else if is_in_list {
                search.headers.push(line.trim_start().into());
            }
        }
        search.headers.retain(|folder| folder.is_absolute());
        search.libraries.retain(|folder| folder.is_absolute());
        search
    }

    /// Whether an `#include` finds `header` by searching, and not by a path that leads elsewhere.
    pub fn holds_header(&self, header: &Path) -> bool {
        let stays_inside = |name: &Path| {
            name.components()
                .all(|part| matches!(part, Component::Normal(_)))
        };
        self.headers
            .iter()
            .any(|folder| header.strip_prefix(folder).is_ok_and(stays_inside))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERBOSE_LOG: &str = r#" /usr/lib/gcc/cc1plus -quiet
ignoring nonexistent directory "/my course/include"
#include "..." search starts here:
#include <...> search starts here:
 /usr/include
 .
End of search list.
 as -v
LIBRARY_PATH=/lib/:/usr/lib/
"#;

    #[test]
    fn the_search_path_holds_folders_that_do_not_exist_yet() {
        let search = CompilerSearchPath::parse(VERBOSE_LOG);
        assert_eq!(
            search.headers,
            ["/my course/include", "/usr/include"].map(PathBuf::from)
        );
        assert_eq!(search.libraries, ["/lib", "/usr/lib"].map(PathBuf::from));
    }

    #[test]
    fn a_path_that_climbs_out_of_a_searched_folder_is_not_in_it() {
        let search = CompilerSearchPath::parse(VERBOSE_LOG);
        assert!(search.holds_header(Path::new("/usr/include/sys/types.h")));
        assert!(!search.holds_header(Path::new("/usr/include/../../etc/shadow")));
    }
}
