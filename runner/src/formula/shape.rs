//! Sizes, and the shapes of arrays.

use indexmap::IndexMap;

use crate::array::ElementType;

/// The most elements that one array may have, and the most terms of one reduction.
pub const MAX_ELEMENTS: usize = 1 << 36;

/// The value of each size of one case, by its name, in the spec's order.
pub type Sizes = IndexMap<String, u64>;

/// The name, type and shape of an array, without its values.
#[derive(Clone, Debug)]
pub struct DeclaredArray {
    pub name: String,
    pub element: ElementType,
    /// The extent of each axis, in row-major order. A single number has no axes.
    pub shape: Vec<usize>,
}

impl DeclaredArray {
    /// The number of elements.
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The memory that the elements take.
    pub fn bytes(&self) -> u64 {
        (self.count() * self.element.size()) as u64
    }
}

/// The number of elements in an array of this shape, unless it is over the limit of 2^36.
pub fn element_count(shape: &[usize]) -> Option<usize> {
    // Zeros are left out of the test, so that no stride of an empty array can overflow.
    let mut bound = 1usize;
    for &extent in shape {
        bound = bound.checked_mul(extent.max(1))?;
    }
    if bound > MAX_ELEMENTS {
        return None;
    }
    Some(shape.iter().product())
}
