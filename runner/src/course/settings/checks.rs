//! Finds the errors in `course.toml` that its types do not rule out.

use jiff::Timestamp;
use toml::Spanned;

use super::keys::Settings;
use crate::document::SpannedError;
use crate::spec::plain_name;

const MAX_WEIGHT: f64 = 1e6;
/// The fewest digits that may stand for a hash, as in git.
const MIN_HASH_DIGITS: usize = 7;

impl Settings {
    /// Checks the names and the numbers. `known_tasks` are the names of the course's specs.
    pub fn check(&self, known_tasks: &[String]) -> Result<(), SpannedError> {
        self.check_task_names(known_tasks)?;
        if let Some(tasks) = &self.tasks {
            check_list_of_names(tasks)?;
        }
        if let Some(groups) = &self.groups {
            check_list_of_names(groups)?;
        }
        self.check_weights()?;
        self.check_hashes()?;
        self.check_rounds()
    }

    /// Checks that the `[emulator]` table describes a GPU that could exist.
    pub fn check_emulator(&self) -> Result<(), SpannedError> {
        let Some(card) = &self.emulator else {
            return Ok(());
        };
        card.get_ref()
            .validate()
            .map_err(|message| SpannedError::new(card.span(), message))
    }

    /// Each place where the settings name a task.
    pub fn mentioned_tasks(&self) -> Vec<&Spanned<String>> {
        let mut mentioned = Vec::new();
        mentioned.extend(self.tasks.iter().flatten());
        mentioned.extend(self.scoring.weights.keys());
        mentioned.extend(self.deadlines.keys());
        mentioned.extend(self.overrides.iter().map(|written| &written.task));
        mentioned
    }

    fn check_task_names(&self, known_tasks: &[String]) -> Result<(), SpannedError> {
        for task in self.mentioned_tasks() {
            let name = task.get_ref();
            if !known_tasks.contains(name) {
                let known = known_tasks.iter().map(String::as_str);
                return Err(SpannedError::unknown(task.span(), "task", name, known));
            }
        }
        Ok(())
    }

    fn check_weights(&self) -> Result<(), SpannedError> {
        for weight in self.scoring.weights.values() {
            if !(0.0..=MAX_WEIGHT).contains(weight.get_ref()) {
                let message = format!("a weight is a number from 0 to {MAX_WEIGHT}");
                return Err(SpannedError::new(weight.span(), message));
            }
        }
        Ok(())
    }

    fn check_hashes(&self) -> Result<(), SpannedError> {
        for hash in self.merges.keys().chain(self.earlier_specs.0.keys()) {
            if !is_start_of_hash(hash.get_ref()) {
                let message =
                    format!("this needs at least the first {MIN_HASH_DIGITS} digits of a hash");
                return Err(SpannedError::new(hash.span(), message));
            }
        }
        Ok(())
    }

    fn check_rounds(&self) -> Result<(), SpannedError> {
        let rounds = self.rounds();
        if let Some(written) = &self.max_rounds
            && rounds.most < rounds.least
        {
            let message = format!("this is below `rounds`, which is {}", rounds.least);
            let error = SpannedError::new(written.span(), message);
            return Err(error.help("raise it, or lower `rounds`"));
        }
        Ok(())
    }
}

fn check_list_of_names(names: &[Spanned<String>]) -> Result<(), SpannedError> {
    for (index, name) in names.iter().enumerate() {
        plain_name(name)?;
        if names[..index].contains(name) {
            let message = format!("`{name}` is listed twice");
            return Err(SpannedError::new(name.span(), message));
        }
    }
    Ok(())
}

fn is_start_of_hash(text: &str) -> bool {
    let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    text.len() >= MIN_HASH_DIGITS && text.bytes().all(is_digit)
}

/// Parses a list of glob patterns.
pub fn parse_patterns(written: &[Spanned<String>]) -> Result<Vec<glob::Pattern>, SpannedError> {
    let mut patterns = Vec::new();
    for text in written {
        let pattern = glob::Pattern::new(text.get_ref())
            .map_err(|error| SpannedError::new(text.span(), error.msg))?;
        patterns.push(pattern);
    }
    Ok(patterns)
}

/// Parses a date and time, with or without quotes. It needs an offset, or its meaning would depend
/// on the machine that grades.
pub fn parse_timestamp(written: &Spanned<toml::Value>) -> Result<Timestamp, SpannedError> {
    let text = match written.get_ref() {
        toml::Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    text.parse().map_err(|_| {
        let message = "this needs a date with a time and an offset";
        SpannedError::new(written.span(), message)
            .help("write it as in 2027-03-01T23:59:59+01:00, or with Z for UTC")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text that the error points at, and its message.
    fn error_in(text: &str) -> String {
        let settings: Settings = toml::from_str(text).unwrap();
        let error = settings.check(&["gelu".into()]).unwrap_err();
        format!("{}: {}", &text[error.span], error.message)
    }

    #[test]
    fn each_error_points_at_its_value() {
        let errors = [
            "tasks = ['gemm']",
            "groups = ['morning', 'morning']",
            "scoring.weights.gelu = -1.0",
            "merges.3fa91c = 'pull'",
            "max_rounds = 2",
        ]
        .map(error_in);
        insta::assert_snapshot!(errors.join("\n"), @r"
        'gemm': unknown task `gemm`
        'morning': `morning` is listed twice
        -1.0: a weight is a number from 0 to 1000000
        3fa91c: this needs at least the first 7 digits of a hash
        2: this is below `rounds`, which is 3
        ");
    }
}
