//! A time limit that a paused runner does not use up.

use std::time::{Duration, Instant};

/// The runner looks far more often than this, so a longer gap means that it was itself suspended.
const LONGEST_GAP: Duration = Duration::from_millis(250);

pub struct Deadline {
    left: Duration,
    last_look: Instant,
}

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        Self {
            left: limit,
            last_look: Instant::now(),
        }
    }

    pub fn has_passed(&mut self) -> bool {
        let now = Instant::now();
        self.left = self
            .left
            .saturating_sub((now - self.last_look).min(LONGEST_GAP));
        self.last_look = now;
        self.left.is_zero()
    }
}
