//! One stretch of memory that a kernel may use, and what is known about each of its bytes.

use std::fmt;

use super::bytes::Bytes;
use super::races::Shadow;
use crate::emulator::trace::Trace;

/// A byte's state is one of these, or else the origin of the uninitialised value that was stored in it.
pub const NEVER_WRITTEN: u8 = 0;
pub const INITIALISED: u8 = u8::MAX;

#[derive(Clone)]
pub enum Name {
    Given(String),
    /// What it is, and the call that made it.
    Allocated(String, Box<Trace>),
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Given(name) => f.write_str(name),
            Self::Allocated(what, trace) => write!(f, "{what}{}", trace.at()),
        }
    }
}

pub struct Region {
    /// A generic address.
    pub start: u64,
    pub name: Name,
    pub data: Bytes,
    /// `None` where all count as initialised, as the host can write them unseen.
    pub states: Option<Bytes>,
    /// `None` where no two threads can race.
    pub shadow: Option<Shadow>,
}

impl Region {
    pub fn uninitialised(start: u64, bytes: usize, name: Name) -> Self {
        Self {
            states: Some(Bytes::zeroed(bytes)),
            ..Self::initialised(start, Bytes::zeroed(bytes), name)
        }
    }

    pub fn initialised(start: u64, data: Bytes, name: Name) -> Self {
        Self {
            start,
            name,
            states: None,
            shadow: Some(Shadow::new(data.len())),
            data,
        }
    }

    pub fn end(&self) -> u64 {
        self.start + self.data.len() as u64
    }

    pub fn mark(&mut self, offset: usize, bytes: usize, state: u8) {
        if let Some(states) = &mut self.states {
            states[offset..offset + bytes].fill(state);
        }
    }

    /// A value and its state. One initialised byte is enough, since a word may hold a field and its padding.
    #[inline(always)]
    pub fn read(&self, offset: usize, bytes: usize) -> (u64, u8) {
        // A copy into a wider buffer would stall the load that follows it.
        let value = match self.data[offset..offset + bytes] {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref other => other
                .iter()
                .rev()
                .fold(0, |value, &byte| value << 8 | u64::from(byte)),
        };
        let state = match &self.states {
            Some(states) if states[offset] != INITIALISED => {
                states[offset..offset + bytes].iter().copied().max()
            }
            _ => None,
        };
        (value, state.unwrap_or(INITIALISED))
    }

    #[inline(always)]
    pub fn write(&mut self, offset: usize, bytes: usize, value: u64, state: u8) {
        self.data[offset..offset + bytes].copy_from_slice(&value.to_le_bytes()[..bytes]);
        if let Some(states) = &mut self.states {
            states[offset..offset + bytes].copy_from_slice(&[state; 8][..bytes]);
        }
    }
}
