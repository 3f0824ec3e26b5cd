//! `--remote`: sends the sources through `ssh`, and takes the server's result for its own.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::ValueEnum;

use super::reply::read_reply;
use super::view::ClientView;
use crate::build::Origin;
use crate::cli::global::GlobalOptions;
use crate::cli::output::{self, CommandOutput};
use crate::course::Course;
use crate::error::{Error, IoContext, Result};
use crate::machine::folders;
use crate::outcome::Halt;
use crate::remote::Upload;
use crate::remote::ssh::{self, Session};
use crate::report::escape;
use crate::spec::Task;

/// `--remote` as it was given.
#[derive(clap::Args, Clone)]
pub struct RemoteOption {
    /// Run on the course's GPU, over SSH [default: `remote` in course.toml]
    #[arg(long, value_name = "HOST")]
    remote: Option<Option<String>>,
}

/// A server, as `ssh` names it.
pub struct Server {
    host: String,
    /// Whether the course names it, so that the user need not.
    is_the_courses: bool,
}

impl RemoteOption {
    /// The task that stands where a host would, as in `check --remote vector_add`. It is taken away.
    pub fn take_task(&mut self, course: &Course) -> Option<String> {
        let host = self.remote.as_mut()?;
        host.take_if(|host| course.task_called(host).is_some())
    }

    /// The server that is asked for, if one is.
    pub fn server(&self, course: &Course) -> Result<Option<Server>> {
        let Some(named) = &self.remote else {
            return Ok(None);
        };
        match named.as_deref().or(course.remote()) {
            Some(host) => Ok(Some(Server {
                host: host.into(),
                is_the_courses: named.is_none(),
            })),
            None => Err(Error::caller(
                "no server is named",
                "give one as in `--remote USER@HOST`, or ask the staff for `remote` in course.toml",
            )),
        }
    }
}

impl Server {
    /// The option that asks for this server again.
    pub fn option(&self) -> String {
        if self.is_the_courses {
            "--remote".into()
        } else {
            format!("--remote {}", escape::shell(&self.host))
        }
    }

    /// Has the server run the command in `words` on `upload`.
    pub fn ask(
        &self,
        mut words: Vec<String>,
        view: &ClientView,
        upload: &Upload,
        global: &GlobalOptions,
    ) -> Result<CommandOutput> {
        words.extend(option_with("--device", global.device));
        words.extend(option_with("--format", global.format));
        let view = serde_json::to_string(view).or_cannot("write a request")?;
        words.push(format!("--client={view}"));
        let command = escape::command_line("runner", words);
        let archive = upload.to_tar()?;
        if io::stderr().is_terminal() {
            output::print_to_stderr(&escape::terminal_line(&format!("asking {}", self.host)));
        }
        let session = ssh::run(&self.host, &command, &archive)?;
        output::print_to_stderr(&escape_lines(&session.messages));
        read_reply(&session.printed).map_err(|_no_reply| self.failure(&session))
    }

    fn failure(&self, session: &Session) -> Error {
        let host = &self.host;
        if session.has_failed {
            return Error::machine(
                format!("ssh cannot reach `{host}`, or has lost it"),
                "see its message above; if you were denied, send the staff your public key, such as \
                 ~/.ssh/id_ed25519.pub",
            );
        }
        Error::machine(
            format!("`{host}` gave no result"),
            "see any message above; the key must be in the course's roster, and your runner must \
             be the server's version",
        )
    }
}

fn escape_lines(text: &str) -> String {
    text.lines().map(escape::terminal_line).collect()
}

fn option_with(option: &str, value: impl ValueEnum) -> Option<String> {
    Some(format!(
        "{option}={}",
        value.to_possible_value()?.get_name()
    ))
}

/// Adds to `upload` the files that the submission at `origin` is built from, and no others. Returns
/// its path there, which is in the folder with this `number`.
pub fn pack(
    course: &Course,
    task: &Task,
    origin: &Origin,
    number: usize,
    upload: &mut Upload,
) -> Result<PathBuf, Halt> {
    let sources = course.sources(task, origin)?;
    let folder = PathBuf::from(number.to_string());
    for path in sources.paths_on_disk() {
        let saved = match sources.files.get(&path) {
            Some(saved) => Some(saved.clone()),
            None => origin.read(&path, None)?,
        };
        upload.add(&folder.join(&path), saved.unwrap_or_default())?;
    }
    Ok(match origin {
        Origin::File(file) => folder.join(folders::name_of(file)),
        Origin::Folder(_) | Origin::BuiltIn(_) => folder,
    })
}
