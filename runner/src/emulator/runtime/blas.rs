//! cuBLAS's products and sums of matrices, computed in f64 and rounded once.

use super::copies::{Caller, Span};
use super::{Runtime, Status};
use crate::array;
use crate::emulator::arithmetic::rounding::Format;
use crate::emulator::device::BYTES_IN_A_STEP;
use crate::emulator::memory::origins::{Origin, Source};
use crate::emulator::memory::races::{Stamp, Touch};
use crate::emulator::memory::region::{INITIALISED, NEVER_WRITTEN};
use crate::emulator::ptx::{Class, Type};

const PRODUCTS_IN_A_STEP: u64 = 1024;

/// glue/emulator/interface.h mirrors this and the next two.
#[repr(C)]
#[derive(Clone, Copy)]
#[expect(dead_code, reason = "the stand-in makes these")]
pub enum Real {
    Half,
    BrainFloat,
    TensorFloat,
    Single,
    Double,
}

/// Column-major, with `rows` and `columns` as they are once it is transposed.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Matrix {
    address: u64,
    rows: u64,
    columns: u64,
    leading: u64,
    element: Real,
    is_transposed: bool,
}

/// `result = alpha left right + beta addend`, where `right` is left out of a sum.
#[repr(C)]
pub struct Request {
    result: Matrix,
    left: Matrix,
    right: Matrix,
    addend: Matrix,
    alpha: f64,
    beta: f64,
    /// What the factors are rounded to.
    precision: Real,
    is_product: bool,
}

impl Real {
    fn format(self) -> Format {
        Format::plain(match self {
            Self::Half => Type::new(Class::Float, 16),
            Self::BrainFloat => Type::new(Class::BrainFloat, 16),
            Self::TensorFloat => Type::new(Class::TensorFloat, 32),
            Self::Single => Type::F32,
            Self::Double => Type::F64,
        })
    }
}

impl Matrix {
    fn size(&self) -> u64 {
        self.element.format().of.bytes() as u64
    }

    fn span(&self) -> Span {
        let (inner, outer) = if self.is_transposed {
            (self.columns, self.rows)
        } else {
            (self.rows, self.columns)
        };
        Span {
            address: self.address,
            width: inner * self.size(),
            rows: outer,
            pitch: self.leading * self.size(),
        }
    }

    /// Of each element, column by column.
    fn offsets(self) -> impl Iterator<Item = usize> {
        let (down, across) = if self.is_transposed {
            (self.leading, 1)
        } else {
            (1, self.leading)
        };
        let size = self.size();
        (0..self.columns).flat_map(move |column| {
            (0..self.rows).map(move |row| ((row * down + column * across) * size) as usize)
        })
    }
}

/// The values and their states, column by column.
#[derive(Default)]
struct Values(Vec<f64>, Vec<u8>);

impl Runtime {
    pub(super) fn blas(&mut self, request: &Request, caller: &Caller) -> Status {
        let Request {
            result,
            left,
            right,
            addend,
            alpha,
            beta,
            precision,
            is_product,
        } = *request;
        if result.span().is_empty() {
            return Ok(());
        }
        // cuBLAS does not read what it would multiply by zero.
        let used = |matrix: Matrix, is_used: bool| {
            Some(matrix).filter(|_| is_used && !matrix.span().is_empty())
        };
        let read = [
            used(left, alpha != 0.0),
            used(right, alpha != 0.0 && is_product),
            used(addend, beta != 0.0),
        ];
        for (matrix, touch) in read
            .into_iter()
            .flatten()
            .map(|matrix| (matrix, Touch::Read))
            .chain([(result, Touch::Write)])
        {
            if self.home_of(matrix.span(), touch, caller).is_none() {
                self.strays(
                    matrix.span(),
                    touch,
                    caller,
                    self.device.memory.stray(matrix.address),
                );
            }
        }
        let (_, horizon) = self.start(caller)?;
        self.used.blas = true;
        if self.device.settings.is_dry {
            if self
                .device
                .memory
                .shows_results([result.address].into_iter())
            {
                self.device.mislead();
            }
            return Ok(());
        }
        let (count, rows, depth) = (
            result.rows * result.columns,
            result.rows as usize,
            left.columns as usize,
        );
        let products = if is_product {
            count.saturating_mul(left.columns)
        } else {
            0
        };
        self.device
            .charge(products / PRODUCTS_IN_A_STEP + 256 * count / BYTES_IN_A_STEP);
        let [mut left, mut right, addend] = read.map(|matrix| {
            matrix
                .map(|matrix| self.values(matrix, horizon, caller))
                .unwrap_or_default()
        });
        if !right.0.is_empty() {
            let (format, mut product) = (precision.format(), vec![0.0; count as usize]);
            left.0
                .iter_mut()
                .chain(&mut right.0)
                .for_each(|value| *value = format.read(format.write(*value)));
            // Column-major matrices are the transposes of row-major ones.
            array::multiply(&right.0, &left.0, &mut product, rows, depth);
            let mut of_rows = vec![INITIALISED; rows];
            left.1.chunks(rows).for_each(|column| {
                of_rows
                    .iter_mut()
                    .zip(column)
                    .for_each(|(row, &state)| *row = state.min(*row))
            });
            let of_columns = right
                .1
                .chunks(depth)
                .filter_map(|column| column.iter().min());
            left = Values(
                product,
                of_columns
                    .flat_map(|&column| of_rows.iter().map(move |&row| row.min(column)))
                    .collect(),
            );
        }
        self.touch(result.span(), Touch::Write, horizon, caller);
        let (format, size) = (result.element.format(), result.size() as usize);
        let Some((region, start)) = self.region(result.address) else {
            return Ok(());
        };
        for (at, offset) in result.offsets().enumerate() {
            let term = |Values(values, states): &Values, factor: f64| {
                values
                    .get(at)
                    .map_or((0.0, INITIALISED), |value| (factor * value, states[at]))
            };
            let (first, second) = (term(&left, alpha), term(&addend, beta));
            region.write(
                start + offset,
                size,
                format.write(first.0 + second.0),
                first.1.min(second.1),
            );
        }
        Ok(())
    }

    fn values(&mut self, matrix: Matrix, horizon: Stamp, caller: &Caller) -> Values {
        self.touch(matrix.span(), Touch::Read, horizon, caller);
        let (format, size) = (matrix.element.format(), matrix.size() as usize);
        let Some((region, start)) = self.region(matrix.address) else {
            return Values::default();
        };
        let read = matrix
            .offsets()
            .map(|offset| region.read(start + offset, size));
        let (values, mut states): (_, Vec<_>) =
            read.map(|(bits, state)| (format.read(bits), state)).unzip();
        if let Some((_, offset)) = states
            .iter()
            .zip(matrix.offsets())
            .find(|(state, _)| **state == NEVER_WRITTEN)
        {
            let (key, source) = (
                (0, region.start),
                Source::Memory(region.name.clone(), (start + offset) as u64),
            );
            let origin = self.device.origins.add(
                key,
                Origin {
                    place: caller.trace.place(),
                    reader: caller.name.into(),
                    source,
                    is_global: true,
                },
            );
            states
                .iter_mut()
                .filter(|state| **state == NEVER_WRITTEN)
                .for_each(|state| *state = origin);
        }
        Values(values, states)
    }
}
