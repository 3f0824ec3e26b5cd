//! The part of `course.toml` that may leave the course. This is pure.

use toml::{Table, Value};

/// The keys that `show`, `new`, `check` and `pr` need. Any other key is private, and so is every
/// comment, which may be a student's entry that was commented out.
const PUBLIC_KEYS: [&str; 23] = [
    "format",
    "title",
    "tasks",
    "scored",
    "groups",
    "ignore",
    "branch",
    "device",
    "hazards",
    "remote",
    "threads",
    "rounds",
    "max_rounds",
    "ties",
    "flags",
    "python",
    "limits",
    "sandbox",
    "scoring",
    "deadlines",
    "emulator",
    "maintainers",
    "open_paths",
];

/// The public ones among a course's `settings`, for a copy that has only these `tasks`.
pub fn public_settings(settings: &Table, tasks: &[&str]) -> Table {
    let mut public = settings.clone();
    public.retain(|key, _| PUBLIC_KEYS.contains(&key));

    let keep_only_tasks = |by_task: Option<&mut Value>| {
        if let Some(Value::Table(by_task)) = by_task {
            by_task.retain(|task, _| tasks.contains(&task));
        }
    };
    keep_only_tasks(public.get_mut("deadlines"));
    let scoring = public.get_mut("scoring");
    keep_only_tasks(scoring.and_then(|scoring| scoring.get_mut("weights")));
    public
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn people_private_folders_and_tasks_to_come_are_left_out() {
        let settings = "
            title = 'GPUs' # example_gone has left
            kernels = '../solutions'
            readme = 'README.md'
            key_of_a_later_release = 1
            slurm.options = ['--account=ours']
            limits.seconds = 20
            roster.example_naive.logins = ['naive']
            overrides = [{ task = 'sum', student = 'example_naive', reason = 'ill' }]
            scoring.weights = { sum = 2, exam = 5 }
            deadlines = { sum = 2027-03-01T23:59:59Z, exam = 2027-06-01T12:00:00Z }";
        let public = public_settings(&settings.parse().unwrap(), &["sum"]);
        insta::assert_snapshot!(public, @r#"
        title = "GPUs"

        [limits]
        seconds = 20

        [scoring.weights]
        sum = 2

        [deadlines]
        sum = 2027-03-01T23:59:59Z
        "#);
    }
}
