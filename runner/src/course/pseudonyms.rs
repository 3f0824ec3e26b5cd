//! Names to publish in place of the students' own.

use std::path::Path;
use std::{env, fs, io};

use super::definition::Course;
use super::entrant::Entrant;
use crate::error::{IoContext, Result};
use crate::hash;
use crate::machine::folders;

const SECRET_VARIABLE: &str = "RUNNER_PSEUDONYM_KEY";
const SECRET_BYTES: usize = 32;
/// How many digits of a hash a pseudonym has.
const PSEUDONYM_DIGITS: usize = 10;

/// Gives each student a pseudonym. Names are easy to guess, so it also depends on a secret.
pub struct Pseudonyms {
    secret: Vec<u8>,
}

impl Pseudonyms {
    /// The pseudonyms of this course. Their secret is in `RUNNER_PSEUDONYM_KEY`, or else it is made
    /// once and kept outside the course.
    pub fn of(course: &Course) -> Result<Self> {
        let secret = match env::var_os(SECRET_VARIABLE) {
            Some(secret) if !secret.is_empty() => secret.into_encoded_bytes(),
            _ => stored_secret(&course.state_file("pseudonyms")?)?,
        };
        Ok(Self { secret })
    }

    /// The same student under their pseudonym. An implementation keeps its name.
    pub fn disguise(&self, entrant: &Entrant) -> Entrant {
        let Entrant::Student { group, name } = entrant else {
            return entrant.clone();
        };
        let hash = hash::of(&[&self.secret, group.as_bytes(), name.as_bytes()]);
        Entrant::student(group, format!("student-{}", &hash[..PSEUDONYM_DIGITS]))
    }
}

/// The secret in the file `path`, which is made if it does not exist.
fn stored_secret(path: &Path) -> Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            tracing::debug!("making a new secret for pseudonyms in {}", path.display());
            let secret = new_secret()?;
            folders::write_privately(path, &secret)?;
            Ok(secret)
        }
        read => read.or_cannot_read(path),
    }
}

fn new_secret() -> Result<Vec<u8>> {
    let mut random = [0; SECRET_BYTES];
    getrandom::fill(&mut random)
        .map_err(|error| io::Error::other(error.to_string()))
        .or_cannot("draw a secret")?;
    Ok(hash::of(&[&random]).into_bytes())
}
