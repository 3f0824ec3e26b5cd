//! Tells a merge that hands work in from one that only joins two copies of the course's branch.
//! Git records no branch for a commit, so this goes by the subjects that git itself gives to merges.

use std::collections::HashSet;

const USUAL_BRANCHES: [&str; 2] = ["main", "master"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Merge {
    /// What it brings arrives with it.
    HandIn,
    /// Both sides were the course's branch already, and their commits keep their times.
    Pull,
    /// The course's branch was merged into a topic branch, to which it was then fast-forwarded.
    #[serde(skip_deserializing)]
    IntoTopic,
}

/// What a merge's subject says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Known(Merge),
    /// A branch with the course's name, from a repository that may be a student's fork.
    FromElsewhere,
    /// Somebody wrote the subject.
    Unknown,
}

/// What the course's branch and its repository are called.
#[derive(Default)]
pub struct Names {
    pub branches: Vec<String>,
    pub remotes: Vec<String>,
    /// Each as `address` gives it.
    pub addresses: HashSet<String>,
}

impl Names {
    pub fn read(&self, subject: &str) -> Reading {
        let hand_in = Reading::Known(Merge::HandIn);
        let (source, target) = match subject.rsplit_once(" into ") {
            // GitLab quotes the target of a merge request, and git does not.
            Some((_, target)) if target.starts_with('\'') => return hand_in,
            Some((source, target)) if !target.contains(' ') => (source, Some(target)),
            _ => (subject, None),
        };
        // The course's branch may have had another name then.
        let remote = |branch: &str, is_ours: bool| {
            let is_same =
                target.map_or(USUAL_BRANCHES.contains(&branch), |target| target == branch);
            match (
                is_same || self.is_branch(branch) || branch == "HEAD",
                is_ours,
            ) {
                (false, _) => hand_in,
                (true, false) => Reading::FromElsewhere,
                (true, true) if is_same => Reading::Known(Merge::Pull),
                (true, true) => self.pull_into(target),
            }
        };
        if let Some(rest) = source.strip_prefix("Merge remote-tracking branch '") {
            let name = rest
                .strip_suffix('\'')
                .map(|name| name.trim_start_matches("refs/remotes/"));
            let name = name.and_then(|name| name.split_once('/'));
            return name.map_or(hand_in, |(place, branch)| {
                remote(branch, self.is_ours(place))
            });
        }
        if let Some(rest) = source.strip_prefix("Merge branch '") {
            if let Some((branch, url)) = rest.split_once("' of ") {
                return remote(branch, self.is_ours(url));
            }
            // GitHub's "Update branch" names it as `owner:main`.
            let branch = rest
                .strip_suffix('\'')
                .and_then(|name| name.rsplit(':').next());
            return if branch.is_some_and(|name| self.is_branch(name)) {
                self.pull_into(target)
            } else {
                hand_in
            };
        }
        if source.starts_with("Merge pull request ") {
            return hand_in;
        }
        match source.strip_prefix("Merge ") {
            Some(url) if self.addresses.contains(&address(url)) => self.pull_into(target),
            _ => Reading::Unknown,
        }
    }

    fn pull_into(&self, target: Option<&str>) -> Reading {
        Reading::Known(if target.is_none_or(|name| self.is_branch(name)) {
            Merge::Pull
        } else {
            Merge::IntoTopic
        })
    }

    fn is_branch(&self, name: &str) -> bool {
        self.branches.iter().any(|known| known == name)
    }

    /// Of a remote's name or a URL.
    fn is_ours(&self, place: &str) -> bool {
        self.remotes.iter().any(|known| known == place) || self.addresses.contains(&address(place))
    }

    /// Whether an entry of the reflog is of a merge or a pull of something other than the course's branch.
    pub fn is_from_elsewhere(&self, entry: &str) -> bool {
        let command = entry.split_once(": ").map_or(entry, |(command, _)| command);
        match Vec::from_iter(
            command
                .split(' ')
                .filter(|word| !word.starts_with(['-', '('])),
        )[..]
        {
            ["merge", name] => {
                let tracked = name.trim_start_matches("refs/remotes/").split_once('/');
                !name.contains('@')
                    && !tracked.is_some_and(|(place, branch)| {
                        self.is_ours(place) && self.is_branch(branch)
                    })
            }
            ["pull", place] => !self.is_ours(place),
            ["pull", .., place, branch] => !(self.is_ours(place) && self.is_branch(branch)),
            _ => false,
        }
    }
}

/// The same for each way to write a repository's URL.
pub fn address(url: &str) -> String {
    let url = url.split_once("://").map_or(url, |(_, rest)| rest);
    let url = url
        .split_once('@')
        .filter(|(user, _)| !user.contains('/'))
        .map_or(url, |(_, rest)| rest);
    let url = url
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .trim_end_matches('/');
    url.replace(':', "/").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::Merge::{HandIn, IntoTopic, Pull};
    use super::Reading::{FromElsewhere, Known, Unknown};
    use super::*;

    fn names() -> Names {
        Names {
            branches: vec!["main".into()],
            remotes: vec!["origin".into()],
            addresses: [address("git@example.org:Staff/course.git")].into(),
        }
    }

    #[test]
    fn a_subject_says_what_was_merged() {
        for (subject, reading) in [
            (
                "Merge branch 'main' of https://example.org/staff/course",
                Known(Pull),
            ),
            (
                "Merge branch 'main' of example.org:staff/course into main",
                Known(Pull),
            ),
            ("Merge example.org:staff/course", Known(Pull)),
            ("Merge remote-tracking branch 'origin/main'", Known(Pull)),
            (
                "Merge remote-tracking branch 'refs/remotes/origin/main'",
                Known(Pull),
            ),
            ("Merge branch 'main' into topic", Known(IntoTopic)),
            ("Merge branch 'staff:main' into topic", Known(IntoTopic)),
            (
                "Merge branch 'trunk' of example.org:staff/course into trunk",
                Known(Pull),
            ),
            ("Merge branch 'topic'", Known(HandIn)),
            ("Merge branch 'master'", Known(HandIn)),
            (
                "Merge branch 'topic' of example.org:staff/course",
                Known(HandIn),
            ),
            ("Merge remote-tracking branch 'origin/topic'", Known(HandIn)),
            (
                "Merge pull request #3 from example_naive/main",
                Known(HandIn),
            ),
            ("Merge branch 'main' into 'main'", Known(HandIn)),
            // A pull request's title can become the subject.
            (
                "Merge remote-tracking branch 'origin/main' (#3)",
                Known(HandIn),
            ),
            ("Merge branch 'main' into topic (#3)", Known(HandIn)),
            (
                "Merge branch 'main' of example.org:example_naive/course",
                FromElsewhere,
            ),
            (
                "Merge remote-tracking branch 'example_naive/main'",
                FromElsewhere,
            ),
            ("Catch up", Unknown),
        ] {
            assert_eq!(names().read(subject), reading, "{subject}");
        }
    }

    #[test]
    fn the_reflog_says_where_a_merge_came_from() {
        let is_from_elsewhere =
            |command: &str| names().is_from_elsewhere(&format!("{command}: Fast-forward"));
        for command in [
            "merge topic",
            "merge origin/topic",
            "merge fork/main",
            "pull --ff-only ../fork main",
            "pull --rebase ../fork main (finish)",
        ] {
            assert!(is_from_elsewhere(command), "{command}");
        }
        for command in [
            "pull",
            "pull -q origin main",
            "merge origin/main",
            "merge @{u}",
            "pull --rebase origin main (finish)",
            "commit",
            "clone",
        ] {
            assert!(!is_from_elsewhere(command), "{command}");
        }
    }
}
