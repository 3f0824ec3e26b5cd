//! How long a worker may take to load its submission, and to make each call.

use std::mem;
use std::time::Duration;

/// The time limits of one worker.
pub(super) struct TimeLimits {
    /// The limit of an ordinary call.
    pub call: Duration,
    /// Added to the limit of a call that may compile.
    pub compile: Duration,
    /// Added to the limit of the first call.
    pub first_use: Duration,
}

impl TimeLimits {
    /// The limit for loading the submission, which may compile and may be the first use of a GPU.
    pub fn for_loading(&self) -> Duration {
        self.call + self.compile + self.first_use
    }

    /// The limit for the next call, which uses up the time for a first use.
    pub fn take_for_call(&mut self, may_compile: bool) -> Duration {
        let mut limit = self.call + mem::take(&mut self.first_use);
        if may_compile {
            limit += self.compile;
        }
        limit
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_call_gets_the_time_for_a_first_use() {
        // Whether each of three calls may compile, and the seconds that it gets.
        let table = [
            ([true, false, true], [111, 1, 11]),
            ([false, false, true], [101, 1, 11]),
        ];
        for (calls, expected) in table {
            let mut limits = TimeLimits {
                call: Duration::from_secs(1),
                compile: Duration::from_secs(10),
                first_use: Duration::from_secs(100),
            };
            assert_eq!(limits.for_loading().as_secs(), 111);
            let seconds = calls.map(|may_compile| limits.take_for_call(may_compile).as_secs());
            assert_eq!(seconds, expected);
        }
    }
}
