//! Steps that no element can do alone: scans, sorts and scatters. Their arrays hold whole lanes.

use rayon::prelude::*;

use super::check::DeclaredArray;
use super::evaluate::bad_subscript;
use super::functions::{Binary, Operands, Reduction};
use super::node::{ArrayId, integer};
use super::syntax::Order;
use crate::array::{Array, ElementType, lane_integer};
use crate::document::{Span, SpannedError};

/// Replaces each term of each row by the reduction of the terms up to it, or from it on.
pub fn scan(op: Reduction, backward: bool, row: usize, terms: &mut Array) {
    let turn = |row: &mut [f64]| {
        if backward {
            row.reverse()
        }
    };
    terms
        .lanes_mut()
        .par_chunks_mut(row.max(1))
        .for_each(|row| {
            turn(row);
            op.step().apply(Operands::Running(row));
            turn(row);
        });
}

/// Maps lanes to integers of the same order.
fn sort_key(element: ElementType, descending: bool) -> impl Fn(f64) -> i64 + Sync {
    move |lane| {
        let key = match element {
            ElementType::I64 => lane_integer(lane),
            ElementType::U64 => lane_integer(lane) ^ i64::MIN,
            // Adding 0 makes the two zeros tie.
            _ => {
                let bits = lane_integer(lane + 0.0);
                bits ^ ((bits >> 63) & i64::MAX)
            }
        };
        if descending { !key } else { key }
    }
}

pub fn sort(order: Order, row: usize, source: &Array, result: &mut Array) {
    let (key, row) = (sort_key(source.element(), order.descending), row.max(1));
    result
        .lanes_mut()
        .par_chunks_mut(row)
        .zip(source.lanes().par_chunks(row))
        .for_each(|(result, source)| {
            if order.positions {
                result
                    .iter_mut()
                    .zip(0u64..)
                    .for_each(|(position, at)| *position = at as f64);
                result.par_sort_by_key(|&position| key(source[position as usize]));
            } else {
                result.copy_from_slice(source);
                result.par_sort_unstable_by_key(|&lane| key(lane));
            }
        });
}

/// Adds each term to the element of `base` that the subscripts beside it name.
#[derive(Clone, Debug)]
pub struct Scatter {
    pub base: ArrayId,
    pub subscripts: Vec<ArrayId>,
    pub terms: ArrayId,
    pub add: Binary,
    pub span: Span,
}

impl Scatter {
    pub fn add(
        &self,
        arrays: &[&Array],
        declared: &DeclaredArray,
        result: &mut Array,
    ) -> Result<(), SpannedError> {
        let totals = result.lanes_mut();
        totals.copy_from_slice(arrays[self.base].lanes());
        let subscripts: Vec<_> = self
            .subscripts
            .iter()
            .map(|&id| arrays[id].lanes())
            .collect();
        let exact = self.add != Binary::Add;
        for (at, &term) in arrays[self.terms].lanes().iter().enumerate() {
            // A term of 0 is not added, so that a condition can guard the subscripts.
            if term.to_bits() == 0 || (!exact && term == 0.0) {
                continue;
            }
            let mut place = 0;
            for (values, &extent) in subscripts.iter().zip(&declared.shape) {
                let inside = integer(values[at]).filter(|value| (0..extent as i64).contains(value));
                let value = inside
                    .ok_or_else(|| bad_subscript(&declared.name, &self.span, values[at], extent))?;
                place = place * extent + value as usize;
            }
            let total = &mut totals[place];
            *total = if exact {
                f64::from_bits(total.to_bits().wrapping_add(term.to_bits()))
            } else {
                *total + term
            };
        }
        Ok(())
    }
}
