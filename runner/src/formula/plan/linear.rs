//! Subscripts that are linear in the indices.

use std::collections::BTreeMap;

/// Stands for one index of a plan. Indices are numbered in the order of their introduction.
pub type IndexId = usize;

/// `offset + factor * index + ...`, with one term for each index that it names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LinearForm {
    pub offset: i64,
    pub factors: BTreeMap<IndexId, i64>,
}

impl LinearForm {
    /// The form that is `value` whatever the indices are.
    pub fn constant(value: i64) -> Self {
        Self {
            offset: value,
            factors: BTreeMap::new(),
        }
    }

    /// The form `index + offset`.
    pub fn shifted(index: IndexId, offset: i64) -> Self {
        Self {
            offset,
            factors: [(index, 1)].into(),
        }
    }

    /// Whether it names no index.
    pub fn is_constant(&self) -> bool {
        self.factors.is_empty()
    }

    /// The form `self * scale`, unless that overflows.
    pub fn times(self, scale: i64) -> Option<Self> {
        Self::constant(0).plus_times(self, scale)
    }

    /// The form `self + other * scale`, unless that overflows.
    pub fn plus_times(mut self, other: Self, scale: i64) -> Option<Self> {
        self.offset = self.offset.checked_add(other.offset.checked_mul(scale)?)?;
        for (index, factor) in other.factors {
            let sum = self.factors.entry(index).or_default();
            *sum = sum.checked_add(factor.checked_mul(scale)?)?;
        }
        Some(self)
    }

    /// How much the value grows when `index` grows by 1.
    pub fn factor(&self, index: IndexId) -> i64 {
        self.factors.get(&index).copied().unwrap_or(0)
    }

    /// Puts the index `new`, which the form does not name yet, in place of `old`.
    pub fn replace_index(&mut self, old: IndexId, new: IndexId) {
        if let Some(factor) = self.factors.remove(&old) {
            self.factors.insert(new, factor);
        }
    }

    /// The value at these values of the indices. It saturates, which puts an absurd subscript out
    /// of bounds.
    pub fn evaluate(&self, value_of: impl Fn(IndexId) -> i64) -> i64 {
        let mut sum = self.offset;
        for (&index, factor) in &self.factors {
            sum = sum.saturating_add(factor.saturating_mul(value_of(index)));
        }
        sum
    }
}
