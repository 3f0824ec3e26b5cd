//! The names by which git's messages may refer to the course's branch and its repository.

use std::collections::HashSet;

/// What the course's branch and its repository are called.
pub struct BranchNames {
    /// The course's branch, and the one that is checked out.
    pub branches: Vec<String>,
    /// The remotes that are the course's repository, and not a student's fork.
    pub remotes: Vec<String>,
    /// The URLs of the course's repository, each as [`normalize_url`] gives it.
    pub urls: HashSet<String>,
}

impl BranchNames {
    /// Whether `name` is a name of the course's branch.
    pub fn is_course_branch(&self, name: &str) -> bool {
        self.branches.iter().any(|known| known == name)
    }

    /// Whether a remote's name, or a URL, stands for the course's repository.
    pub fn is_course_repository(&self, remote_or_url: &str) -> bool {
        self.remotes.iter().any(|known| known == remote_or_url) || self.is_course_url(remote_or_url)
    }

    /// Whether `url` is one of the course's repository, however it is written.
    pub fn is_course_url(&self, url: &str) -> bool {
        self.urls.contains(&normalize_url(url))
    }
}

/// Gives the same text for each way to write a repository's URL, such as over HTTPS and over SSH.
pub fn normalize_url(url: &str) -> String {
    let without_scheme = match url.split_once("://") {
        Some((_scheme, rest)) => rest,
        None => url,
    };
    let without_user = match without_scheme.split_once('@') {
        Some((user, rest)) if !user.contains('/') => rest,
        _ => without_scheme,
    };
    let without_suffix = without_user
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .trim_end_matches('/');
    without_suffix.replace(':', "/").to_lowercase()
}

/// Splits the name of a remote-tracking branch, such as `origin/main`, into its remote and branch.
pub fn split_remote_branch(name: &str) -> Option<(&str, &str)> {
    name.trim_start_matches("refs/remotes/").split_once('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_a_url_gives_the_same_text() {
        for url in [
            "https://example.org/Staff/course",
            "https://user@example.org/staff/course.git/",
            "git@example.org:staff/course.git",
            "ssh://git@example.org/staff/course/.git",
        ] {
            assert_eq!(normalize_url(url), "example.org/staff/course", "{url}");
        }
    }
}
