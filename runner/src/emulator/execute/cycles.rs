//! Tells when a sequence of states has begun to repeat.

use std::hash::{DefaultHasher, Hash, Hasher};

/// Brent's cycle detection, over the hashes of a sequence of states.
#[derive(Default)]
pub struct CycleDetector {
    saved: Option<u64>,
    count: u64,
}

impl CycleDetector {
    /// Takes the next state, and says whether the sequence has been seen to repeat.
    pub fn repeats(&mut self, state: impl Hash) -> bool {
        let mut hasher = DefaultHasher::new();
        state.hash(&mut hasher);
        let hash = Some(hasher.finish());
        if hash == self.saved {
            return true;
        }

        self.count += 1;
        if self.count.is_power_of_two() {
            self.saved = hash;
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_found_whatever_its_length_and_its_lead_in() {
        for length in [1, 2, 7, 100] {
            let mut detector = CycleDetector::default();
            let lead_in = 1000..1050;
            let mut states = lead_in.chain((0..length).cycle()).take(400);
            assert!(states.any(|state| detector.repeats(state)), "{length}");
        }
    }

    #[test]
    fn a_counter_is_no_cycle() {
        let mut detector = CycleDetector::default();
        assert!(!(0..10_000).any(|state| detector.repeats(state)));
    }
}
