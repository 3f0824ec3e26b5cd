//! Decides when a student's job may start: one at a time for each student, so many a day, and so
//! many at once on the machine. Linux's file locks are the queue.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, thread};

use jiff::{SignedDuration, Timestamp};

use crate::course::KeyHolder;
use crate::error::{Error, IoContext, Result};
use crate::events::{Event, Observer};
use crate::hash;
use crate::machine::folders;
use crate::machine::lock::Lock;
use crate::report::numbers;

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// How often the job that is next looks for a free place.
const PLACE_POLL: Duration = Duration::from_millis(20);
const OTHERS_FIRST: &str = "other students' jobs are running, and yours will follow";

/// A student's right to have a job. None other of theirs starts until this is dropped.
pub struct Turn {
    _lock: Lock,
    /// The file that holds `recent`.
    path: PathBuf,
    /// When each of their jobs of the last day started.
    recent: Vec<Timestamp>,
}

impl Turn {
    /// Waits for the end of the student's other job, and fails if they have had `jobs_a_day`.
    /// `state` is the server's folder.
    pub fn take(
        state: &Path,
        holder: &KeyHolder,
        jobs_a_day: usize,
        observer: Observer,
    ) -> Result<Self> {
        fs::create_dir_all(state).or_cannot_write(state)?;
        let group = holder.group.as_deref().unwrap_or_default();
        let path = state.join(hash::of(&[group.as_bytes(), holder.student.as_bytes()]));
        let reason = "you have another job here, and this one will follow it";
        let lock = Lock::at(&path.with_extension("lock"), reason, observer)?;

        let started = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => serde_json::from_slice(&read.or_cannot_read(&path)?).or_cannot_read(&path)?,
        };
        Ok(Self {
            _lock: lock,
            recent: within_allowance(started, jobs_a_day, Timestamp::now())?,
            path,
        })
    }

    /// Counts a job that starts now.
    pub fn count_job(&mut self) -> Result<()> {
        self.recent.push(Timestamp::now());
        let json = serde_json::to_vec(&self.recent).or_cannot("count a job")?;
        folders::write_privately(&self.path, &json)
    }
}

/// Those of the times at which jobs `started` that still count. It fails if they allow no more.
fn within_allowance(
    mut started: Vec<Timestamp>,
    jobs_a_day: usize,
    now: Timestamp,
) -> Result<Vec<Timestamp>> {
    started.retain(|&time| now.duration_since(time) < DAY);
    let Some(excess) = started.len().checked_sub(jobs_a_day) else {
        return Ok(started);
    };
    let next = started[excess] + DAY + SignedDuration::from_mins(1);
    Err(Error::machine(
        format!(
            "you have had the {} that this server gives in 24 hours",
            numbers::counted(jobs_a_day, "job")
        ),
        format!(
            "your next may start at {}; until then, check without the server",
            numbers::date_time(next)
        ),
    ))
}

/// Waits until fewer than `places` jobs run, and holds one place until the lock is dropped.
pub fn take_place(state: &Path, places: usize, observer: Observer) -> Result<Lock> {
    // Only the job that is next looks for a place, so that a later one does not overtake it.
    let _is_next = Lock::at(&state.join("next.lock"), OTHERS_FIRST, observer)?;
    loop {
        for place in 0..places {
            if let Some(lock) = Lock::try_at(&state.join(format!("place-{place}.lock")))? {
                return Ok(lock);
            }
        }
        observer(Event::Waiting(OTHERS_FIRST));
        thread::sleep(PLACE_POLL);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_counts_for_24_hours() {
        let hour = |hour: i64| Timestamp::from_second(hour * 3600).unwrap();
        let started = vec![hour(0), hour(5), hour(20)];
        let kept = within_allowance(started.clone(), 3, hour(24)).unwrap();
        assert_eq!(kept, started[1..]);

        let refusal = within_allowance(started, 2, hour(23)).unwrap_err();
        assert!(refusal.help.unwrap().contains("1970-01-02 05:01 UTC"));
    }
}
