//! How the runner wants a submission emulated.

use serde::{Deserialize, Serialize};

use crate::card::Card;

/// How the runner wants a submission emulated.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct EmulatorSettings {
    /// The card to pose as, and the budget of steps.
    pub card: Card,
    /// Count each line's memory transactions, for `--explain`.
    pub explains: bool,
    /// Make a dry run, which checks each launch and copy and carries none out.
    pub is_dry: bool,
}
