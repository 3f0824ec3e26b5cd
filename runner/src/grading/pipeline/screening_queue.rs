//! The order in which the threads of a screening take builds and searches for hazards.
//!
//! A build takes several times as long as a search, and only one core. One that started last would
//! leave the other cores idle. So the last searches are put off until every build has a thread.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, PoisonError};

use crate::build::BuiltLibrary;

/// A search for hazards that has yet to be made.
pub(super) struct Search {
    /// The index of its candidate.
    pub index: usize,
    /// The candidate's library for the emulator, if that has been built.
    pub twin: Option<BuiltLibrary>,
}

/// The work that no thread has taken.
pub(super) struct ScreeningQueue {
    candidates: usize,
    threads: usize,
    /// The index of the first candidate that no thread has taken.
    next: AtomicUsize,
    put_off: Mutex<Receiver<Search>>,
}

impl ScreeningQueue {
    /// A queue for so many candidates and threads, and what a search is put off with.
    pub fn new(candidates: usize, threads: usize) -> (Self, Sender<Search>) {
        let (sender, receiver) = mpsc::channel();
        let queue = Self {
            candidates,
            threads,
            next: AtomicUsize::new(0),
            put_off: Mutex::new(receiver),
        };
        (queue, sender)
    }

    /// Takes the index of a candidate to build, if any is left.
    pub fn next_build(&self) -> Option<usize> {
        let index = self.next.fetch_add(1, Ordering::Relaxed);
        (index < self.candidates).then_some(index)
    }

    /// Whether no more builds are left than one for each thread, so that a search should wait.
    pub fn is_near_its_end(&self) -> bool {
        self.next.load(Ordering::Relaxed) + self.threads >= self.candidates
    }

    /// Takes a search that was put off. It waits for as long as anybody could still put one off, so
    /// the caller must have dropped its own sender.
    pub fn next_search(&self) -> Option<Search> {
        let put_off = self.put_off.lock().unwrap_or_else(PoisonError::into_inner);
        put_off.iter().next()
    }
}

#[cfg(test)]
mod tests {
    use std::iter;

    use super::*;

    #[test]
    fn only_the_last_searches_are_put_off() {
        let (queue, _later) = ScreeningQueue::new(5, 2);
        let take = || Some((queue.next_build()?, queue.is_near_its_end()));
        let expected = [(0, false), (1, false), (2, true), (3, true), (4, true)];
        assert_eq!(Vec::from_iter(iter::from_fn(take)), expected);
    }

    #[test]
    fn searches_come_in_order_until_nobody_can_put_one_off() {
        let (queue, later) = ScreeningQueue::new(2, 2);
        for index in [1, 0] {
            later.send(Search { index, twin: None }).unwrap();
        }
        drop(later);
        let indices = iter::from_fn(|| queue.next_search()).map(|search| search.index);
        assert_eq!(Vec::from_iter(indices), [1, 0]);
    }
}
