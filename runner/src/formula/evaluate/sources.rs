//! The arrays that an expression reads.

use super::errors::read_too_early;
use crate::array::Array;
use crate::document::SpannedError;
use crate::formula::plan::{ArrayAccess, OWN_ARRAY, Plan};

/// All that one step can read.
#[derive(Clone, Copy)]
pub struct ReadableArrays<'a> {
    pub plan: &'a Plan,
    /// The inputs and the results of the earlier steps, by their ids.
    pub arrays: &'a [&'a Array],
    /// This is empty unless the step is a recurrence.
    pub own: OwnElements<'a>,
}

/// What a recurrence has computed of its own array, and may read.
#[derive(Clone, Copy, Default)]
pub struct OwnElements<'a> {
    pub name: &'a str,
    pub shape: &'a [usize],
    /// The flat position of the first of `lanes`.
    pub start: usize,
    pub lanes: &'a [f64],
}

impl<'a> ReadableArrays<'a> {
    /// The name of the array that `access` reads.
    pub fn name(&self, access: &ArrayAccess) -> &'a str {
        match access.array {
            OWN_ARRAY => self.own.name,
            array => &self.plan.array(array).name,
        }
    }

    /// The shape of the array that `access` reads.
    pub fn shape(&self, access: &ArrayAccess) -> &'a [usize] {
        match access.array {
            OWN_ARRAY => self.own.shape,
            array => &self.plan.array(array).shape,
        }
    }
}

impl OwnElements<'_> {
    /// The element at the flat `position`, if it has been computed.
    pub fn get(&self, position: usize, access: &ArrayAccess) -> Result<f64, SpannedError> {
        match self.lanes.get(position.wrapping_sub(self.start)) {
            Some(&lane) => Ok(lane),
            None => Err(read_too_early(self.name, &access.span)),
        }
    }
}
