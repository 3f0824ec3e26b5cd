//! Limits how many threads do something at once.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// A number of permits that threads wait for.
pub(super) struct Semaphore {
    free: Mutex<usize>,
    returned: Condvar,
}

/// One of a semaphore's permits. It is returned when it is dropped.
pub(super) struct Permit<'s>(&'s Semaphore);

impl Semaphore {
    /// A semaphore with so many free permits.
    pub fn new(permits: usize) -> Self {
        Self {
            free: Mutex::new(permits),
            returned: Condvar::new(),
        }
    }

    /// Waits for a free permit, and takes it.
    pub fn acquire(&self) -> Permit<'_> {
        let waited = self.returned.wait_while(self.lock(), |free| *free == 0);
        *waited.unwrap_or_else(PoisonError::into_inner) -= 1;
        Permit(self)
    }

    /// How many permits are free just now.
    pub fn free(&self) -> usize {
        *self.lock()
    }

    fn lock(&self) -> MutexGuard<'_, usize> {
        self.free.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        *self.0.lock() += 1;
        self.0.returned.notify_one();
    }
}
