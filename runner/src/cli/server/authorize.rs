//! `runner authorize`: writes the lines of `authorized_keys` that let the roster's students in.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde::Serialize;

use crate::cli::global::GlobalOptions;
use crate::cli::output::{CommandOutput, warn};
use crate::course::{Course, KeyHolder};
use crate::error::{Error, IoContext, Result};
use crate::machine::folders;
use crate::remote::authorized_keys;
use crate::report::{escape, numbers};

/// The variables that choose the tools, the GPU and the locks. `sshd` would set none of them.
const CARRIED_VARIABLES: [&str; 15] = [
    "PATH",
    "LD_LIBRARY_PATH",
    "TMPDIR",
    "XDG_CACHE_HOME",
    "XDG_STATE_HOME",
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_VISIBLE_DEVICES",
    "OCL_ICD_VENDORS",
    "SLURM_CONF",
    "RUNNER_CACHE",
    "RUNNER_LOCKS",
    "RUNNER_OCLGRIND",
    "RUNNER_SANDBOX_FALLBACK",
    "RUNNER_TOOLKIT",
];

/// So many digits of the course's hash end each of its lines.
const MARK_DIGITS: usize = 12;

#[derive(clap::Args)]
pub struct Arguments {
    /// The file in which to replace this course's lines, such as ~/.ssh/authorized_keys [default:
    /// print them]
    file: Option<PathBuf>,
}

#[derive(Serialize)]
struct AuthorizeDocument<'a> {
    lines: &'a [String],
}

/// Prints or writes a line for each key of each student who has not withdrawn.
pub fn run(
    course: &Course,
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    course.require_existing()?;
    if global.no_sandbox {
        let message = "the server never runs students' code without the sandbox";
        return Err(Error::caller(message, "leave out `--no-sandbox`"));
    }
    let holders = Vec::from_iter(course.roster.key_holders());
    if holders.is_empty() {
        warn("no student in the roster has a key; add `keys = [\"ssh-ed25519 AAAA...\"]` to each");
    }
    let course_hash = folders::name_of(&course.server_state()?);
    let mark = format!("runner-course-{}", &course_hash[..MARK_DIGITS]);
    let lines = authorized_keys::lines(&holders, &server_command(course, global)?, &mark)?;

    let mut text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    if let Some(file) = &arguments.file {
        replace_lines(file, &text, &mark, &holders)?;
        let keys = numbers::counted(lines.len(), "key");
        text = escape::terminal_line(&format!("wrote {keys} into {}", file.display()));
    }
    CommandOutput::new(text, &AuthorizeDocument { lines: &lines })
}

/// The words that start the server as this runner was started.
fn server_command(course: &Course, global: &GlobalOptions) -> Result<Vec<String>> {
    let mut words = vec!["env".to_owned()];
    for name in CARRIED_VARIABLES {
        if let Some(value) = env::var_os(name) {
            words.push(format!("{name}={}", value.display()));
        }
    }
    let runner = env::current_exe().or_cannot("find the runner's own file")?;
    words.push(runner.display().to_string());
    words.extend(["serve".into(), "--course".into()]);
    words.push(course.root.display().to_string());
    if global.offline {
        words.push("--offline".into());
    }
    Ok(words)
}

fn replace_lines(file: &Path, lines: &str, mark: &str, holders: &[&KeyHolder]) -> Result<()> {
    let (file, existing) = match fs::read_to_string(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => (file.to_owned(), String::new()),
        read => {
            let existing = read.or_cannot_read(file)?;
            (file.canonicalize().or_cannot_read(file)?, existing)
        }
    };
    let others = authorized_keys::other_lines(&existing, mark);
    for holder in holders {
        if others.contains(&holder.key.to_string()) {
            warn(&format!(
                "a key of `{}` is on another line of {}, which sshd will use in place of this \
                 course's; remove that line unless it is yours",
                holder.student,
                file.display()
            ));
        }
    }
    folders::write_privately(&file, (others + lines).as_bytes())
}
