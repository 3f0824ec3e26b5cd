//! Reads what was merged from the subject that git, GitHub or GitLab gave to a merge commit.

use crate::course::hand_ins::branch_names::{BranchNames, split_remote_branch};
use crate::course::hand_ins::graph::Commit;
use crate::course::hand_ins::merge_kind::MergeKind;

/// Git leaves `into <branch>` out of the subject of a merge into one of these.
const UNNAMED_TARGETS: [&str; 2] = ["main", "master"];

const HAND_IN: SubjectEvidence = SubjectEvidence::Known(MergeKind::HandIn);

/// What a merge's subject says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubjectEvidence {
    /// The subject shows the merge's kind.
    Known(MergeKind),
    /// The merged branch had the name of the course's, in a repository that is not known to be the
    /// course's. That may be a student's fork, or the course under another URL.
    SameNameElsewhere,
    /// Somebody wrote the subject themselves.
    Unknown,
}

/// What the subject of a merge commit says about it.
pub fn read_subject(subject: &str, names: &BranchNames) -> SubjectEvidence {
    let (source, target) = match subject.rsplit_once(" into ") {
        // GitLab quotes the target of a merge request, and git does not.
        Some((_, target)) if target.starts_with('\'') => return HAND_IN,
        Some((source, target)) if !target.contains(' ') => (source, Some(target)),
        _ => (subject, None),
    };
    let merge = MergeInto { target, names };

    if let Some(rest) = source.strip_prefix("Merge remote-tracking branch '") {
        return match rest.strip_suffix('\'').and_then(split_remote_branch) {
            Some((remote, branch)) => merge.of_remote_branch(remote, branch),
            None => HAND_IN,
        };
    }
    if let Some(rest) = source.strip_prefix("Merge branch '") {
        if let Some((branch, url)) = rest.split_once("' of ") {
            return merge.of_remote_branch(url, branch);
        }
        return match rest.strip_suffix('\'') {
            Some(branch) => merge.of_local_branch(branch),
            None => HAND_IN,
        };
    }
    if source.starts_with("Merge pull request ") {
        return HAND_IN;
    }
    // `git pull <url>` with no branch names only the repository.
    match source.strip_prefix("Merge ") {
        Some(url) if names.is_course_url(url) => merge.of_course_branch(),
        _ => SubjectEvidence::Unknown,
    }
}

/// Whether `commit` is a merge whose subject shows that it took work in.
pub fn is_hand_in_by_subject(commit: &Commit, names: &BranchNames) -> bool {
    commit.is_merge() && read_subject(&commit.subject, names) == HAND_IN
}

/// Whether GitHub merged or squashed a pull request with `commit`.
pub fn is_from_pull_request(commit: &Commit) -> bool {
    let subject = &commit.subject;
    let is_squashed = commit.is_by_github && subject.contains(" (#") && subject.ends_with(')');
    is_squashed || subject.starts_with("Merge pull request #")
}

/// A merge whose target is known, while its source is looked at.
struct MergeInto<'a> {
    /// The branch that was merged into, if the subject names it.
    target: Option<&'a str>,
    names: &'a BranchNames,
}

impl MergeInto<'_> {
    /// `repository` is a remote's name or a URL.
    fn of_remote_branch(&self, repository: &str, branch: &str) -> SubjectEvidence {
        // The course's branch may have had another name then, so a branch that is merged into one
        // of its own name counts as the course's.
        let has_name_of_target = match self.target {
            Some(target) => target == branch,
            None => UNNAMED_TARGETS.contains(&branch),
        };
        let could_be_course_branch =
            has_name_of_target || self.names.is_course_branch(branch) || branch == "HEAD";

        if !could_be_course_branch {
            HAND_IN
        } else if !self.names.is_course_repository(repository) {
            SubjectEvidence::SameNameElsewhere
        } else if has_name_of_target {
            SubjectEvidence::Known(MergeKind::Pull)
        } else {
            self.of_course_branch()
        }
    }

    fn of_local_branch(&self, name: &str) -> SubjectEvidence {
        // GitHub's "Update branch" button names the branch as `owner:main`.
        let branch = name.rsplit_once(':').map_or(name, |(_owner, rest)| rest);
        if self.names.is_course_branch(branch) {
            self.of_course_branch()
        } else {
            HAND_IN
        }
    }

    fn of_course_branch(&self) -> SubjectEvidence {
        let kind = match self.target {
            Some(target) if !self.names.is_course_branch(target) => MergeKind::IntoTopic,
            _ => MergeKind::Pull,
        };
        SubjectEvidence::Known(kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::course::hand_ins::testing::branch_names;

    #[track_caller]
    fn assert_all_read_as(expected: SubjectEvidence, subjects: &[&str]) {
        for subject in subjects {
            let found = read_subject(subject, &branch_names());
            assert_eq!(found, expected, "{subject}");
        }
    }

    #[test]
    fn a_merge_of_the_course_branch_into_itself_is_a_pull() {
        assert_all_read_as(
            SubjectEvidence::Known(MergeKind::Pull),
            &[
                "Merge branch 'main' of https://example.org/staff/course",
                "Merge branch 'main' of example.org:staff/course into main",
                "Merge branch 'trunk' of example.org:staff/course into trunk",
                "Merge example.org:staff/course",
                "Merge remote-tracking branch 'origin/main'",
                "Merge remote-tracking branch 'refs/remotes/origin/main'",
            ],
        );
    }

    #[test]
    fn a_merge_of_the_course_branch_into_another_is_into_a_topic() {
        assert_all_read_as(
            SubjectEvidence::Known(MergeKind::IntoTopic),
            &[
                "Merge branch 'main' into topic",
                "Merge branch 'staff:main' into topic",
            ],
        );
    }

    #[test]
    fn a_merge_of_another_branch_or_of_a_pull_request_is_a_hand_in() {
        assert_all_read_as(
            HAND_IN,
            &[
                "Merge branch 'topic'",
                "Merge branch 'master'",
                "Merge branch 'topic' of example.org:staff/course",
                "Merge remote-tracking branch 'origin/topic'",
                "Merge pull request #3 from example_naive/main",
                "Merge branch 'main' into 'main'",
                // A pull request's title can become the subject.
                "Merge remote-tracking branch 'origin/main' (#3)",
                "Merge branch 'main' into topic (#3)",
            ],
        );
    }

    #[test]
    fn a_fork_or_a_written_subject_decides_nothing() {
        assert_all_read_as(
            SubjectEvidence::SameNameElsewhere,
            &[
                "Merge branch 'main' of example.org:example_naive/course",
                "Merge remote-tracking branch 'example_naive/main'",
            ],
        );
        assert_all_read_as(SubjectEvidence::Unknown, &["Catch up"]);
    }
}
