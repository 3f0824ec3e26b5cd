//! Finds out whether this runner's binary can start on Gradescope's default image.

use std::env;

use object::{ImportFlags, Object};

/// The glibc of Ubuntu 22.04.
const GRADESCOPE_GLIBC: GlibcVersion = (2, 35);
const GRADESCOPE_ARCHITECTURE: &str = "x86_64";

type GlibcVersion = (u32, u32);

/// Why `binary`, which is the running one, would not start there.
pub(super) fn obstacle(binary: &[u8]) -> Option<String> {
    if env::consts::ARCH != GRADESCOPE_ARCHITECTURE {
        return Some(format!(
            "this runner is built for {}, and Gradescope's machines are {GRADESCOPE_ARCHITECTURE}",
            env::consts::ARCH
        ));
    }
    let (major, minor) = match needed_glibc(binary) {
        Ok(needed) => needed.filter(|&needed| needed > GRADESCOPE_GLIBC)?,
        Err(error) => {
            tracing::debug!("cannot tell which glibc this runner needs: {error}");
            return None;
        }
    };
    Some(format!(
        "this runner needs glibc {major}.{minor}, which Ubuntu 22.04 lacks: choose a newer base \
         image in Gradescope, or install the runner from its wheel"
    ))
}

/// The newest version of glibc that has a symbol which `binary` imports.
fn needed_glibc(binary: &[u8]) -> object::Result<Option<GlibcVersion>> {
    let mut newest = None;
    for import in object::File::parse(binary)?.imports()? {
        if let ImportFlags::Elf {
            version: Some(name),
            ..
        } = import?.flags()
        {
            newest = newest.max(glibc_version(&String::from_utf8_lossy(name)));
        }
    }
    Ok(newest)
}

/// Reads a symbol's version such as `GLIBC_2.3.4`.
fn glibc_version(name: &str) -> Option<GlibcVersion> {
    let mut numbers = name.strip_prefix("GLIBC_")?.split('.');
    let major = numbers.next()?.parse().ok()?;
    let minor = numbers.next()?.parse().ok()?;
    Some((major, minor))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_glibcs_versions_count_and_they_compare_as_numbers() {
        assert!(glibc_version("GLIBC_2.4") < Some(GRADESCOPE_GLIBC));
        assert!(glibc_version("GLIBC_2.39") > Some(GRADESCOPE_GLIBC));
        assert_eq!(glibc_version("GLIBC_2.3.4"), Some((2, 3)));
        assert_eq!(glibc_version("GCC_4.2.0"), None);
    }

    #[test]
    fn a_real_binary_needs_some_glibc() {
        let binary = std::fs::read("/bin/sh").unwrap();
        assert!(needed_glibc(&binary).unwrap() >= Some((2, 2)));
    }
}
