//! Has the threads of this process take turns at making one thing.
//!
//! A class's submissions all need the same objects, which only the first of them should make.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

/// The lock that a thread holds while it makes what `key` stands for.
pub(super) fn lock_for(key: &str) -> Arc<Mutex<()>> {
    static LOCKS: Mutex<BTreeMap<String, Arc<Mutex<()>>>> = Mutex::new(BTreeMap::new());
    let mut locks = LOCKS.lock().unwrap_or_else(PoisonError::into_inner);
    locks.entry(key.into()).or_default().clone()
}
