//! Names to publish in place of the students' own.

use std::{env, fs, io};

use super::{Course, Entrant};
use crate::error::{IoContext, Result};
use crate::hash;
use crate::machine::folders;

/// Names are easy to guess, so a pseudonym also depends on a secret.
pub struct Pseudonyms {
    secret: Vec<u8>,
}

impl Pseudonyms {
    /// The secret is made once, and kept outside the course.
    pub fn of(course: &Course) -> Result<Self> {
        if let Some(secret) =
            env::var_os("RUNNER_PSEUDONYM_KEY").filter(|secret| !secret.is_empty())
        {
            return Ok(Self {
                secret: secret.into_encoded_bytes(),
            });
        }
        let path = course.state_file("pseudonyms")?;
        let secret = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let mut random = [0; 32];
                getrandom::fill(&mut random)
                    .map_err(|it| io::Error::other(it.to_string()))
                    .or_cannot("draw a secret")?;
                let secret = hash::of(&[&random]).into_bytes();
                folders::write_privately(&path, &secret)?;
                secret
            }
            read => read.or_cannot_read(&path)?,
        };
        Ok(Self { secret })
    }

    pub fn disguise(&self, entrant: &Entrant) -> Entrant {
        let Entrant::Student { group, name } = entrant else {
            return entrant.clone();
        };
        let key = hash::of(&[&self.secret, group.as_bytes(), name.as_bytes()]);
        Entrant::Student {
            group: group.clone(),
            name: format!("student-{}", &key[..10]),
        }
    }
}
