//! Removes the half-made builds of a runner that was killed.

use super::cache::BuildCache;
use crate::error::Result;
use crate::machine::folders;

/// Does now what the next runner would do as it makes its first scratch folders in the cache.
pub fn remove_abandoned_work() -> Result<()> {
    folders::scratch_in(&folders::cache()?)?;
    BuildCache::open()?.scratch()?;
    Ok(())
}
