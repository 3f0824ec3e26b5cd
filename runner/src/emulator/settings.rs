//! How the runner wants a submission emulated.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::memory::UnknownMarker;
use crate::card::Card;

/// More steps than any run lives to take. Small multiples of it still fit in 64 bits.
const ENDLESS_BUDGET: u64 = 1 << 56;

/// How the runner wants a submission emulated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct EmulatorSettings {
    /// The card to pose as, and the budget of steps.
    pub card: Card,
    /// Count each line's memory transactions, for `--explain`.
    pub explains: bool,
    /// Do only a sample of any work that is too large, and mark the rest of its result as unknown.
    pub samples: bool,
    /// Make a dry run, which is a sample of nothing: it checks each launch and copy, and carries
    /// none out.
    pub is_dry: bool,
    /// What the host gets in place of unknown bytes.
    pub unknown_marker: UnknownMarker,
    /// The course has `hazards = "warn"`, so a case with a hazard is run again in lockstep.
    pub forgives_hazards: bool,
    pub leniency: Leniency,
    /// The most cores to use. It changes no finding.
    pub most_cores: usize,
    /// What seems to work, and does nothing.
    pub withheld: Option<Withheld>,
    /// A whole program runs once, for its own output. Nothing judges an answer afterwards.
    pub is_whole_program: bool,
}

/// What the emulator can withhold from a submission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Withheld {
    /// A launch is checked, and no block runs.
    Kernels,
    /// Shared memory forgets all that is stored in it.
    SharedMemory,
    /// cuBLAS computes nothing.
    Blas,
    /// cuFFT transforms nothing.
    Fft,
    /// cuRAND's host API makes no numbers.
    Random,
}

/// What the emulator does about hazards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Leniency {
    /// It finds them. Every other call runs its blocks and warps backwards, and has garbage in
    /// unwritten memory.
    Strict,
    /// It goes on as a kind GPU would: memory starts as zeros, and blocks run in order.
    Lenient,
    /// It is lenient, and warps take turns at each access, so that a race ends as it mostly does on
    /// a GPU.
    Lockstep,
}

impl EmulatorSettings {
    /// The settings for ordinary calls on `card`.
    pub fn new(card: Card) -> Self {
        Self {
            card,
            explains: false,
            samples: false,
            is_dry: false,
            unknown_marker: UnknownMarker::default(),
            forgives_hazards: false,
            leniency: Leniency::Strict,
            most_cores: usize::MAX,
            withheld: None,
            is_whole_program: false,
        }
    }

    /// The settings for a whole program on `card`. It gets the values that a GPU would give it,
    /// however long that takes.
    pub fn for_whole_program(card: Card) -> Self {
        let steps = ENDLESS_BUDGET;
        Self {
            unknown_marker: UnknownMarker::Absent,
            is_whole_program: true,
            ..Self::new(Card { steps, ..card })
        }
    }

    /// The cores that this process is to use.
    pub(super) fn cores(&self) -> usize {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        self.most_cores.min(*CORES)
    }

    /// Whether `thing` is withheld.
    #[inline(always)]
    pub(super) fn withholds(&self, thing: Withheld) -> bool {
        self.withheld == Some(thing)
    }

    /// Whether hazards are looked for.
    pub fn is_strict(&self) -> bool {
        self.leniency == Leniency::Strict
    }

    /// Whether the call with this number, among those of its case, runs backwards and on garbage.
    pub fn is_contrary_in(&self, call: usize) -> bool {
        self.is_strict() && call % 2 == 1
    }
}
