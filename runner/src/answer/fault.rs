//! How an answer can be wrong. `report::faults` gives these their words.

use std::mem::discriminant;

use super::any_order::WrongMembers;
use super::diagnosis::{Cause, Diagnosis, ElementName, Symptom, Unwritten};
use crate::array::ElementType;
use crate::spec::LaunchGeometry;
use crate::verdict::Kind;

/// What is wrong with one output of a call.
#[derive(Clone, Debug, PartialEq)]
pub enum AnswerFault {
    /// The output has too many elements, or too few.
    WrongLength(WrongLength),
    /// The output has the right length, and holds wrong values.
    WrongOutput(Box<WrongOutput>),
    /// The output may be in any order, and does not have the right rows.
    WrongMembers(Box<WrongMembers>),
    /// An output that is a length says more than its array has room for, or less than nothing.
    ImpossibleLength(ImpossibleLength),
    /// An output that the checker would judge holds NaN.
    NotANumber { first: ElementName },
    /// The task's checker does not accept the answer, and says why in these words.
    Rejected { complaint: String },
}

/// A length that cannot be that of its array.
#[derive(Clone, Debug, PartialEq)]
pub struct ImpossibleLength {
    /// The name of the output that is the length.
    pub name: String,
    /// The name of the output that it is the length of.
    pub array: String,
    pub got: i128,
    /// The number of rows that the array has.
    pub room: usize,
}

/// A bound on an output as a whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BrokenBound {
    /// More elements missed than these.
    Mismatches { allowed: usize },
    /// The norm of the error is this share of the expected values', which is over the limit.
    Norm { share: f64, limit: f64 },
}

/// An output with the wrong number of elements.
#[derive(Clone, Debug, PartialEq)]
pub struct WrongLength {
    /// The output's name in the spec.
    pub name: String,
    /// Whether the task has no other output.
    pub is_only_output: bool,
    /// The type of the output's elements.
    pub element: ElementType,
    /// The number of elements that the call returned.
    pub got: usize,
    /// The number of elements that it should have returned.
    pub want: usize,
}

/// What a wrong length suggests about the mistake behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LengthHint {
    /// The output was never given a size.
    Empty,
    /// The output has an element for each byte that it should have.
    SizeInBytes,
    /// The length suggests nothing.
    None,
}

/// An output that holds wrong values.
#[derive(Clone, Debug, PartialEq)]
pub struct WrongOutput {
    /// The output's name in the spec.
    pub name: String,
    /// What the comparison itself showed.
    pub symptom: Symptom,
    /// The bound that was broken, unless a single wrong element is enough to fail.
    pub bound: Option<BrokenBound>,
    /// Whether the reference is a formula, which students can read.
    pub has_formula: bool,
    /// The size of the launch, if the runner launched the kernel itself.
    pub launch: Option<LaunchSize>,
    /// What a closer look found. There is none if the output could not be copied.
    pub diagnosis: Option<Diagnosis>,
}

/// The size of a kernel's launch, over all three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchSize {
    /// The number of blocks in the grid.
    pub blocks: u64,
    /// The number of threads in a block.
    pub threads: u64,
}

impl AnswerFault {
    /// The fault of the output called `name`, of which nothing is known but its unwritten elements.
    pub(super) fn unwritten(name: &str, elements: Unwritten) -> Self {
        Self::WrongOutput(Box::new(WrongOutput {
            name: name.into(),
            symptom: Symptom::Unwritten(elements),
            bound: None,
            has_formula: false,
            launch: None,
            diagnosis: None,
        }))
    }

    /// The kind of finding that this fault makes, which decides the verdict.
    pub fn kind(&self) -> Kind {
        match self {
            Self::WrongLength(_) | Self::ImpossibleLength(_) => Kind::WrongLength,
            Self::WrongMembers(_) | Self::Rejected { .. } => Kind::WrongValues,
            Self::NotANumber { .. } => Kind::NotFinite,
            Self::WrongOutput(output) => output.kind(),
        }
    }

    /// Whether both are the same fault, though their numbers may differ.
    pub fn is_alike(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::WrongLength(one), Self::WrongLength(other)) => one.hint() == other.hint(),
            (Self::WrongOutput(one), Self::WrongOutput(other)) => one.is_alike(other),
            _ => discriminant(self) == discriminant(other),
        }
    }

    /// Whether a diagnosis was tried, and can say only that values are wrong and not why.
    pub fn is_vague(&self) -> bool {
        match self {
            Self::WrongOutput(output) => output.is_vague(),
            Self::WrongMembers(_) | Self::Rejected { .. } => true,
            Self::WrongLength(_) | Self::ImpossibleLength(_) | Self::NotANumber { .. } => false,
        }
    }
}

impl WrongLength {
    /// What the length suggests about the mistake behind it.
    pub fn hint(&self) -> LengthHint {
        if self.got == 0 {
            LengthHint::Empty
        } else if self.got == self.want * self.element.size() {
            LengthHint::SizeInBytes
        } else {
            LengthHint::None
        }
    }
}

impl WrongOutput {
    /// The mistake that explains the wrong values, if one was found.
    pub fn cause(&self) -> Option<&Cause> {
        self.diagnosis.as_ref()?.cause.as_ref()
    }

    /// Whether a diagnosis was tried, and found no cause.
    pub fn is_vague(&self) -> bool {
        self.diagnosis.is_some() && self.cause().is_none()
    }

    /// The kind of finding that this output makes. Values that are missing or not finite keep
    /// their kind, whatever the cause.
    pub fn kind(&self) -> Kind {
        match (self.symptom.kind(), self.cause()) {
            (Kind::WrongValues, Some(cause)) => cause.kind(),
            (kind, _) => kind,
        }
    }

    /// Whether both are the same fault, though their numbers may differ.
    pub fn is_alike(&self, other: &Self) -> bool {
        let has_same_remedy = match (self.cause(), other.cause()) {
            (Some(one), Some(other)) => one.is_alike(other),
            (None, None) => self.symptom.hint() == other.symptom.hint(),
            _ => false,
        };
        has_same_remedy && self.kind() == other.kind()
    }
}

impl LaunchSize {
    pub(super) fn of(geometry: LaunchGeometry) -> Self {
        let volume = |extents: [u32; 3]| extents.into_iter().map(u64::from).product();
        Self {
            blocks: volume(geometry.grid),
            threads: volume(geometry.block),
        }
    }
}
