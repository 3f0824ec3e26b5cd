//! The race detector. It finds two conflicting accesses of which neither happens before the other.
//!
//! The emulator runs one warp at a time, so it makes all accesses in one order. A GPU keeps only
//! the *happens-before* relation: program order within a thread, and what barriers, fences and
//! streams add to it. The detector checks each access against earlier ones to the same place.
//!
//! 1. **Timestamps** (`history`). Each access by a warp is an event in one log. A timestamp is the
//!    event's number with a lane, so 32 bits identify the thread, the line and the access kind.
//! 2. **Shadow memory** (`shadow`). Each word remembers its last store, and the first and the last
//!    other access since then. Like FastTrack's epochs, these stand in for a vector clock for each
//!    word. A race that involves only an access in between can be missed.
//! 3. **The frontier.** Everything older than one timestamp, the *happens-before frontier*, is
//!    ordered before the current access. It is the block's last barrier for shared memory, and
//!    otherwise the start of the oldest work that may still run. One comparison with it
//!    dismisses nearly all remembered accesses.
//! 4. **Within a launch** (`history`). A newer access is ordered if the same thread made it, or if
//!    a `__syncwarp()` or a barrier of both threads came after it. It is also ordered if its block
//!    has *released* it with a fence and the current block has since *acquired*, with an atomic or
//!    volatile read. Which read saw which write is not tracked, so this errs toward silence.
//! 5. **Between launches and copies** (`streams`). Each stream, each CUDA event and the host have a
//!    vector clock, which says how much of every stream's work they have waited for.
//!
//! Two accesses that are not ordered race if their kinds conflict (`access_kind`).

mod access_kind;
mod detector;
mod history;
mod shadow;
mod streams;
#[cfg(test)]
mod tests;

pub use access_kind::AccessKind;
pub use detector::{Race, RaceDetector};
pub use history::{AccessEvent, AccessHistory, CurrentAccess, ReleaseScope, Timestamp};
pub use shadow::ShadowMemory;
pub use streams::{DEFAULT_STREAM, Streams, Viewpoint, Work};
