//! Walks an expression once for a whole run of elements, along one index, so that the walk costs
//! little and the values stay in the nearest cache.

use std::ops::Range;

use rayon::prelude::*;

use super::buffer::{Buffer, RUN};
use super::functions::{Binary, Operands, Unary};
use super::node::{Access, IndexId, Linear, Node, OWN, Reduce, integer};
use super::plan::Plan;
use crate::array::{Array, vectorised};
use crate::document::{Span, SpannedError};

/// Roughly how many values one thread computes before it looks for other work.
pub const GRAIN: usize = 1 << 18;

type Evaluated<T> = Result<T, SpannedError>;

/// An estimate of how many terms one element takes.
pub fn terms(plan: &Plan, node: &Node) -> usize {
    match node {
        Node::Reduce(reduce) => plan
            .extent(reduce.index)
            .unwrap_or(RUN)
            .max(1)
            .saturating_mul(terms(plan, &reduce.body)),
        _ => node
            .children()
            .into_iter()
            .map(|child| terms(plan, child))
            .max()
            .unwrap_or(1),
    }
}

/// `len` consecutive values of `index`, from its present one.
#[derive(Clone, Copy)]
pub struct Run {
    pub index: IndexId,
    pub len: usize,
}

impl Run {
    pub const SINGLE: Self = Self {
        index: IndexId::MAX,
        len: 1,
    };
}

enum Values {
    Same(f64),
    Each(Buffer),
}

/// What a recurrence has computed of its own array: the elements from `start` on.
#[derive(Clone, Copy, Default)]
pub struct Earlier<'a> {
    pub name: &'a str,
    pub shape: &'a [usize],
    pub start: usize,
    pub lanes: &'a [f64],
}

impl Earlier<'_> {
    fn get(&self, place: usize, access: &Access) -> Evaluated<f64> {
        self.lanes.get(place.wrapping_sub(self.start)).copied().ok_or_else(|| {
            SpannedError::new(access.span.clone(), format!("this reads an element of `{}` before it is defined", self.name))
                .help("a recurrence reads only elements that come earlier, row by row; to go backwards, define the reversed array")
        })
    }
}

/// For a fault of the values, which the caller puts at the case that gave them.
pub fn without_place(message: &str) -> SpannedError {
    SpannedError::new(0..0, message)
        .help("look for a function outside its domain, or an extreme of no values")
}

pub fn bad_subscript(name: &str, span: &Span, subscript: f64, extent: usize) -> SpannedError {
    let (message, help) = match integer(subscript) {
        Some(_) => (
            format!("the subscript {subscript} is outside 0..{extent} of `{name}`"),
            "narrow the index's range, or guard it: `i > 0 ? x[i - 1] : 0`",
        ),
        None => (
            format!("the subscript {subscript:?} of `{name}` is not a whole number"),
            "`a // b` divides and rounds down",
        ),
    };
    SpannedError::new(span.clone(), message).help(help)
}

pub struct Evaluator<'a> {
    pub plan: &'a Plan,
    pub arrays: &'a [&'a Array],
    pub earlier: Earlier<'a>,
    /// The present value of each index.
    pub at: Vec<i64>,
    pub spare: Vec<Buffer>,
}

impl<'a> Evaluator<'a> {
    pub fn new(plan: &'a Plan, arrays: &'a [&'a Array]) -> Self {
        Self {
            plan,
            arrays,
            earlier: Earlier::default(),
            at: vec![0; plan.index_count()],
            spare: Vec::new(),
        }
    }

    fn buffer(&mut self, run: Run) -> Buffer {
        Buffer::reusing(self.spare.pop(), run.len)
    }

    pub fn each(&mut self, node: &Node, run: Run) -> Evaluated<Buffer> {
        Ok(match self.evaluate(node, run)? {
            Values::Each(values) => values,
            Values::Same(value) => {
                let mut values = self.buffer(run);
                values.fill(value);
                values
            }
        })
    }

    fn single(&mut self, node: &Node) -> Evaluated<f64> {
        let values = self.each(node, Run::SINGLE)?;
        let value = values[0];
        self.spare.push(values);
        Ok(value)
    }

    /// Runs `work` with `index` at `value`.
    fn with<T>(&mut self, index: IndexId, value: i64, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.at[index], value);
        let result = work(self);
        self.at[index] = before;
        result
    }

    fn evaluate(&mut self, node: &Node, run: Run) -> Evaluated<Values> {
        Ok(match node {
            Node::Constant(value) | Node::Integer(value) => Values::Same(*value),
            Node::Index(index) if *index == run.index => {
                let mut values = self.buffer(run);
                values
                    .iter_mut()
                    .zip(self.at[*index]..)
                    .for_each(|(value, at)| *value = at as f64);
                Values::Each(values)
            }
            Node::Index(index) => Values::Same(self.at[*index] as f64),
            Node::Load(access, subscripts) => self.load(access, subscripts, run)?,
            Node::Gather(access, subscripts) => Values::Each(self.gather(access, subscripts, run)?),
            Node::Unary(Unary::ToInteger, operand) => {
                let mut values = self.each(operand, run)?;
                if let Some(value) = values.iter().find(|value| !value.is_finite()) {
                    return Err(without_place(&format!(
                        "the formula takes {value} for an integer"
                    )));
                }
                Unary::ToInteger.apply(&mut values);
                Values::Each(values)
            }
            Node::Unary(op, operand) => match self.evaluate(operand, run)? {
                Values::Same(value) => Values::Same(op.of(value)),
                Values::Each(mut values) => {
                    op.apply(&mut values);
                    Values::Each(values)
                }
            },
            Node::Binary(op, operands) => {
                let (left, right) = (
                    self.evaluate(&operands[0], run)?,
                    self.evaluate(&operands[1], run)?,
                );
                self.combine(*op, left, right)
            }
            Node::Choice(parts) => self.choose(parts, run)?,
            Node::Reduce(reduce) if !node.depends_on(run.index) => {
                Values::Same(self.reduce_one(reduce)?)
            }
            Node::Reduce(reduce) => self.reduce_each(reduce, run)?,
        })
    }

    fn combine(&mut self, op: Binary, left: Values, right: Values) -> Values {
        match (left, right) {
            (Values::Same(left), Values::Same(right)) => Values::Same(op.of(left, right)),
            (Values::Each(mut left), Values::Same(right)) => {
                op.apply(Operands::Left(&mut left, right));
                Values::Each(left)
            }
            (Values::Same(left), Values::Each(mut right)) => {
                op.apply(Operands::Right(left, &mut right));
                Values::Each(right)
            }
            (Values::Each(mut left), Values::Each(right)) => {
                op.apply(Operands::Both(&mut left, &right));
                self.spare.push(right);
                Values::Each(left)
            }
        }
    }

    fn name_and_shape(&self, access: &Access) -> (&'a str, &'a [usize]) {
        match access.array {
            OWN => (self.earlier.name, self.earlier.shape),
            array => (&self.plan.array(array).name, &self.plan.array(array).shape),
        }
    }

    fn load(&mut self, access: &Access, subscripts: &[Linear], run: Run) -> Evaluated<Values> {
        let (mut start, mut stride) = (0, 0);
        let (name, shape) = self.name_and_shape(access);
        for (linear, &extent) in subscripts.iter().zip(shape) {
            let first = linear.at(|index| self.at[index]);
            let step = if run.len > 1 {
                linear.factor(run.index)
            } else {
                0
            };
            let last = first.saturating_add(step.saturating_mul(run.len as i64 - 1));
            if let Some(outside) = [first, last]
                .into_iter()
                .find(|end| !(0..extent as i64).contains(end))
            {
                return Err(bad_subscript(name, &access.span, outside as f64, extent));
            }
            (start, stride) = (start * extent as i64 + first, stride * extent as i64 + step);
        }
        if access.array == OWN {
            let mut values = self.buffer(run);
            for (value, step) in values.iter_mut().zip(0..) {
                *value = self.earlier.get((start + step * stride) as usize, access)?;
            }
            return Ok(Values::Each(values));
        }
        let array = self.arrays[access.array];
        if stride == 0 {
            return Ok(Values::Same(array.get(start as usize)));
        }
        let mut values = self.buffer(run);
        if stride == 1 {
            vectorised(
                #[inline(always)]
                || array.read(start as usize, &mut values),
            );
            array.prefetch(start as usize + run.len, run.len);
        } else {
            values
                .iter_mut()
                .zip(0..)
                .for_each(|(value, step)| *value = array.get((start + step * stride) as usize));
        }
        Ok(Values::Each(values))
    }

    fn gather(&mut self, access: &Access, subscripts: &[Node], run: Run) -> Evaluated<Buffer> {
        let mut places = self.each(&Node::Constant(0.0), run)?;
        let (name, shape) = self.name_and_shape(access);
        for (subscript, &extent) in subscripts.iter().zip(shape) {
            let values = self.each(subscript, run)?;
            for (place, &value) in places.iter_mut().zip(&*values) {
                if !integer(value).is_some_and(|value| (0..extent as i64).contains(&value)) {
                    return Err(bad_subscript(name, &access.span, value, extent));
                }
                *place = *place * extent as f64 + value;
            }
            self.spare.push(values);
        }
        for place in places.iter_mut() {
            *place = match access.array {
                OWN => self.earlier.get(*place as usize, access)?,
                array => self.arrays[array].get(*place as usize),
            };
        }
        Ok(places)
    }

    fn choose(&mut self, [condition, then, otherwise]: &[Node; 3], run: Run) -> Evaluated<Values> {
        let branch = |condition: f64| if condition != 0.0 { then } else { otherwise };
        let mut values = match self.evaluate(condition, run)? {
            Values::Same(condition) => return self.evaluate(branch(condition), run),
            Values::Each(conditions) => conditions,
        };
        let alike = |a: &f64, b: &f64| (*a != 0.0) == (*b != 0.0);
        // Conditions on data flip at every other element, and computing both branches is faster.
        if values.chunk_by(alike).nth(8).is_some()
            && let Ok(then) = self.each(then, run)
            && let Ok(otherwise) = self.each(otherwise, run)
        {
            for ((value, &then), &otherwise) in values.iter_mut().zip(&*then).zip(&*otherwise) {
                *value = if *value != 0.0 { then } else { otherwise };
            }
            self.spare.extend([then, otherwise]);
            return Ok(Values::Each(values));
        }
        // Here a branch is computed only where it is chosen, so a condition can guard a subscript.
        let mut offset = 0;
        for stretch in values.chunk_by_mut(alike) {
            let part = Run {
                len: stretch.len(),
                ..run
            };
            let chosen = match run.index {
                IndexId::MAX => self.each(branch(stretch[0]), part)?,
                index => self.with(index, self.at[index] + offset, |this| {
                    this.each(branch(stretch[0]), part)
                })?,
            };
            stretch.copy_from_slice(&chosen);
            self.spare.push(chosen);
            offset += part.len as i64;
        }
        Ok(Values::Each(values))
    }

    fn range(&mut self, reduce: &Reduce) -> Evaluated<Range<i64>> {
        let [start, end] = [
            self.single(&reduce.range[0])?,
            self.single(&reduce.range[1])?,
        ];
        let range = integer(start)
            .zip(integer(end))
            .map(|(start, end)| start..end.max(start));
        range
            .filter(|range| range.end - range.start <= super::MAX_ELEMENTS as i64)
            .ok_or_else(|| {
                SpannedError::new(
                    reduce.span.clone(),
                    format!("the range {start}..{end} must have whole ends, at most 2^36 apart"),
                )
            })
    }

    /// Runs go along whichever index reads memory in order: the outer one, or the reduction's own.
    fn reduce_each(&mut self, reduce: &Reduce, run: Run) -> Evaluated<Values> {
        let same_range = !reduce.range.iter().any(|end| end.depends_on(run.index));
        let cost = |index| {
            let short = self.plan.extent(index).is_some_and(|extent| extent < 32);
            (short, reduce.body.strided_loads(index))
        };
        if same_range && cost(run.index) < cost(reduce.index) {
            let mut total = Values::Same(reduce.op.identity());
            for at in self.range(reduce)? {
                let terms = self.with(reduce.index, at, |this| this.evaluate(&reduce.body, run))?;
                total = self.combine(reduce.op.step(), total, terms);
            }
            return Ok(total);
        }
        let mut values = self.buffer(run);
        for (value, at) in values.iter_mut().zip(self.at[run.index]..) {
            *value = self.with(run.index, at, |this| this.reduce_one(reduce))?;
        }
        Ok(Values::Each(values))
    }

    fn reduce_one(&mut self, reduce: &Reduce) -> Evaluated<f64> {
        let range = self.range(reduce)?;
        let (count, piece) = (
            (range.end - range.start) as usize,
            (GRAIN / terms(self.plan, &reduce.body)).max(16),
        );
        if count <= piece {
            return self.reduce_range(reduce, range);
        }
        let pieces = (0..count.div_ceil(piece)).into_par_iter().map(|number| {
            let start = range.start + (number * piece) as i64;
            let mut evaluator = Evaluator {
                at: self.at.clone(),
                spare: Vec::new(),
                ..*self
            };
            evaluator.reduce_range(reduce, start..range.end.min(start + piece as i64))
        });
        Ok(reduce.op.fold(&mut pieces.collect::<Evaluated<Vec<_>>>()?))
    }

    fn reduce_range(&mut self, reduce: &Reduce, range: Range<i64>) -> Evaluated<f64> {
        let mut totals: Option<Buffer> = None;
        for start in range.clone().step_by(RUN) {
            let run = Run {
                index: reduce.index,
                len: RUN.min((range.end - start) as usize),
            };
            let terms = self.with(reduce.index, start, |this| this.each(&reduce.body, run))?;
            match &mut totals {
                None => totals = Some(terms),
                Some(totals) => {
                    reduce.op.step().apply(Operands::Both(totals, &terms));
                    self.spare.push(terms);
                }
            }
        }
        let Some(mut totals) = totals else {
            return Ok(reduce.op.identity());
        };
        let total = reduce.op.fold(&mut totals);
        self.spare.push(totals);
        Ok(total)
    }
}
