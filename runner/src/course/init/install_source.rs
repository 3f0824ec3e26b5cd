//! Where a course's workflows get the runner, and how that is put to pip. This is pure.

use std::path::PathBuf;

use crate::machine::folders;

pub(super) const PACKAGE: &str = env!("CARGO_PKG_NAME");
pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The folder of a course that keeps its copy of a wheel. Only maintainers may change it.
pub const WHEEL_FOLDER: &str = ".github";

/// How the name ends of the wheel that `.ci/build-wheels` makes for GitHub's hosted machines.
const HOSTED_WHEEL_TAGS: &str = "py3-none-manylinux_2_28_x86_64";

/// A place from which pip can install the runner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InstallSource {
    /// A wheel on the web.
    WheelUrl(String),
    /// A wheel on this machine, of which the course gets a copy.
    WheelFile(PathBuf),
    /// This version in pip's index.
    Index,
    /// A git repository, which may have a release of this version with its wheel.
    Repository(String),
    /// One commit of a git repository, which must be compiled.
    Commit { url: String, commit: String },
}

impl InstallSource {
    /// Reads the value of `--install-from`.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let is_wheel = text.ends_with(".whl");
        let wheel_name = folders::name_of(text.as_ref());
        if is_wheel && !wheel_name.starts_with(&format!("{}-", name_in_files())) {
            return Err("pip needs the wheel under its own name, `gpu_course_runner-VERSION-...`");
        }
        if is_wheel && !text.contains("://") {
            if wheel_name.contains(char::is_whitespace) {
                return Err("pip needs the wheel under its own name, which has no space");
            }
            return Ok(Self::WheelFile(text.into()));
        }
        if text.is_empty() || text.contains(char::is_whitespace) {
            return Err("a URL is one word");
        }
        if is_wheel {
            return Ok(Self::WheelUrl(text.into()));
        }
        let url = text.strip_prefix("git+").unwrap_or(text);
        Ok(Self::Repository(url.into()))
    }

    /// What pip is asked for at the top of the course. Each is tried if those before it fail.
    pub fn requirements(&self) -> Vec<String> {
        match self {
            Self::WheelUrl(url) => vec![url.clone()],
            Self::WheelFile(path) => vec![format!("./{WHEEL_FOLDER}/{}", folders::name_of(path))],
            Self::Index => vec![format!("{PACKAGE}=={VERSION}")],
            Self::Repository(url) => {
                let mut requirements = Vec::from_iter(released_wheel(url));
                requirements.push(format!("git+{url}"));
                requirements
            }
            Self::Commit { url, commit } => vec![format!("git+{url}@{commit}")],
        }
    }

    /// What the instructor should know before the workflows first run, if anything.
    pub fn warning(&self) -> Option<String> {
        const NAME_A_WHEEL: &str = "in both, set INSTALL to the URL of the runner's wheel";
        let first = self.requirements().remove(0);
        if first.starts_with("git+") {
            return Some(format!(
                "the workflows compile the runner, which takes Rust and some minutes; to spare \
                 that, {NAME_A_WHEEL}"
            ));
        }
        if *self == Self::Index {
            return Some(format!(
                "the workflows install `{first}` from pip's default index; if you got this runner \
                 from another, {NAME_A_WHEEL}"
            ));
        }
        if !first.ends_with("x86_64.whl") {
            return Some(format!(
                "GitHub's hosted machines are x86-64, and cannot install {first}: in each workflow \
                 that runs on one, set INSTALL to the wheel for x86_64"
            ));
        }
        None
    }
}

/// The package's name as it is spelt in the names of wheels and of their records.
pub(super) fn name_in_files() -> String {
    PACKAGE.replace('-', "_")
}

/// Where the release workflow attaches this version's wheel, if `repository` is on the web.
fn released_wheel(repository: &str) -> Option<String> {
    if !repository.starts_with("https://") || repository.contains('@') {
        return None;
    }
    let page = repository.trim_end_matches('/').trim_end_matches(".git");
    let wheel = format!("{}-{VERSION}-{HOSTED_WHEEL_TAGS}.whl", name_in_files());
    Some(format!("{page}/releases/download/v{VERSION}/{wheel}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHEEL: &str = "gpu_course_runner-9.0.0-py3-none-manylinux_2_28_x86_64.whl";

    fn requirements(text: &str) -> String {
        InstallSource::parse(text).unwrap().requirements().join(" ")
    }

    fn warning(text: &str) -> Option<String> {
        InstallSource::parse(text).unwrap().warning()
    }

    #[test]
    fn a_wheel_is_installed_from_its_url_or_from_the_courses_copy() {
        let url = format!("https://example.org/{WHEEL}");
        assert_eq!(requirements(&url), url);
        assert_eq!(warning(&url), None);
        let file = format!("my downloads/{WHEEL}");
        assert_eq!(requirements(&file), format!("./.github/{WHEEL}"));
        assert!(warning(&file.replace("x86_64", "aarch64")).is_some());
    }

    #[test]
    fn a_repository_is_compiled_only_if_it_has_no_release() {
        let expected = format!(
            "https://example.org/runner/releases/download/v{VERSION}/\
             gpu_course_runner-{VERSION}-py3-none-manylinux_2_28_x86_64.whl \
             git+https://example.org/runner.git"
        );
        assert_eq!(requirements("https://example.org/runner.git"), expected);
        assert_eq!(requirements("file:///runner"), "git+file:///runner");
        assert!(warning("file:///runner").is_some());
    }

    #[test]
    fn what_pip_could_not_install_is_refused() {
        let second_download = WHEEL.replace(".whl", " (1).whl");
        for text in ["", "two words", "runner.whl", &second_download] {
            assert!(InstallSource::parse(text).is_err(), "{text}");
        }
    }
}
