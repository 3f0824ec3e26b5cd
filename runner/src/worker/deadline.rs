//! A time limit that a suspended runner does not use up.

use std::time::{Duration, Instant};

/// The runner checks far more often than this, so a longer gap means that it was itself suspended.
const LONGEST_GAP: Duration = Duration::from_millis(250);

/// A time limit that counts only the time during which it is being checked.
pub struct Deadline {
    remaining: Duration,
    last_check: Instant,
}

impl Deadline {
    /// A deadline that passes `limit` from now.
    pub fn after(limit: Duration) -> Self {
        Self {
            remaining: limit,
            last_check: Instant::now(),
        }
    }

    /// Counts the time since the last check, and says whether none is left.
    pub fn has_passed(&mut self) -> bool {
        let now = Instant::now();
        let counted = (now - self.last_check).min(LONGEST_GAP);
        self.remaining = self.remaining.saturating_sub(counted);
        self.last_check = now;
        self.remaining.is_zero()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_suspension_counts_as_one_short_gap() {
        let mut deadline = Deadline::after(2 * LONGEST_GAP);
        deadline.last_check -= Duration::from_secs(5);
        assert!(!deadline.has_passed());
        assert_eq!(deadline.remaining, LONGEST_GAP);

        deadline.last_check -= Duration::from_secs(5);
        assert!(deadline.has_passed());
    }
}
