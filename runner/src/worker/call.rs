//! One call of a submission: what goes into it, and what comes out.

use super::memory::{InputBytes, WorkerMemory};
use super::protocol::{ArrayLocation, CallParameter};
use crate::spec::LaunchGeometry;
use crate::timing::CallTime;

/// All that a worker needs to make one call.
pub struct Call<'a> {
    /// The index of the type to instantiate, if the entry point is a template.
    pub variant: usize,
    /// How to launch the entry point, if it is a bare kernel.
    pub geometry: Option<LaunchGeometry>,
    /// The arguments, and then the returned results.
    pub slots: Vec<Slot<'a>>,
    /// The number of calls at these sizes before this one.
    pub number: usize,
}

/// One argument or returned result of a call.
pub struct Slot<'a> {
    pub parameter: CallParameter,
    pub content: Content<'a>,
    /// Whether the submission must write it.
    pub is_output: bool,
    /// Whether its first contents matter: it is an input, or has an initial value.
    pub is_read: bool,
    /// Whether it lies between two guard zones.
    pub is_guarded: bool,
    /// One element, which is repeated over the guard zones.
    pub poison: Vec<u8>,
}

/// What a slot holds when the call begins.
pub enum Content<'a> {
    /// The bytes of an input.
    Given(InputBytes<'a>),
    /// This one element, as often as there are elements.
    Repeated(Vec<u8>),
    /// Nothing, since the function returns the array.
    Returned,
    /// Nothing, since a dry run reads no array.
    Absent,
}

/// The arrays of a call that has returned, while its worker is stopped.
pub struct FinishedCall {
    /// The memory in which the arrays can be read.
    pub memory: WorkerMemory,
    /// Where each slot's array is.
    pub arrays: Vec<ArrayLocation>,
    /// A CUDA error that the submission left unread.
    pub unchecked_error: Option<String>,
}

/// A call that returned.
pub struct TimedCall<T> {
    /// What the clocks read.
    pub time: CallTime,
    /// What the caller made of the call's arrays.
    pub inspection: T,
}

impl Call<'_> {
    /// Whether the call gets the extra time that just-in-time compiling takes.
    pub(super) fn may_compile(&self) -> bool {
        self.number == 0
    }

    /// How many of the slots are returned results. They are the last ones.
    pub(super) fn result_count(&self) -> usize {
        self.slots
            .iter()
            .filter(|slot| matches!(slot.content, Content::Returned))
            .count()
    }

    /// How many of the slots are arguments. They are the first ones.
    pub(super) fn argument_count(&self) -> usize {
        self.slots.len() - self.result_count()
    }
}
