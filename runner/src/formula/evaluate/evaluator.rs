//! Computes an expression for a whole run of elements in one walk of its tree, so that the walk
//! costs little and the values stay in the nearest cache.

use std::ops::Range;

use rayon::prelude::*;

use super::buffer::{BufferPool, MAX_RUN_LEN, RunBuffer};
use super::errors::{bad_range, bad_subscript, invalid_value};
use super::run::{IndexRun, values_per_job};
use super::sources::ReadableArrays;
use crate::array::vectorised;
use crate::document::SpannedError;
use crate::formula::ops::{BinaryOp, BinaryOperands, UnaryOp, exact_integer, is_valid_subscript};
use crate::formula::plan::{ArrayAccess, IndexId, LinearForm, Node, OWN_ARRAY, Plan, ReduceNode};
use crate::formula::shape::MAX_ELEMENTS;

/// If a condition flips this often in one run, computing both branches everywhere is faster than
/// computing each where it is taken.
const MANY_FLIPS: usize = 8;
/// An index with fewer values than this makes runs that are too short to be fast.
const SHORT_EXTENT: usize = 32;

/// The values of an expression over one run.
enum RunValues {
    /// The value does not change along the run.
    Uniform(f64),
    Varying(RunBuffer),
}

/// What one thread changes while it evaluates.
pub struct EvaluatorState {
    /// The present value of each index.
    pub index_values: Vec<i64>,
    pub buffers: BufferPool,
}

impl EvaluatorState {
    pub fn new(plan: &Plan) -> Self {
        Self {
            index_values: vec![0; plan.index_count()],
            buffers: BufferPool::default(),
        }
    }
}

/// Computes nodes at the present values of the indices.
pub struct Evaluator<'a> {
    sources: ReadableArrays<'a>,
    state: &'a mut EvaluatorState,
}

impl<'a> Evaluator<'a> {
    pub fn new(sources: ReadableArrays<'a>, state: &'a mut EvaluatorState) -> Self {
        Self { sources, state }
    }

    /// The value of `node` at each element of `run`.
    pub fn lanes(&mut self, node: &Node, run: IndexRun) -> Result<RunBuffer, SpannedError> {
        match self.evaluate(node, run)? {
            RunValues::Varying(lanes) => Ok(lanes),
            RunValues::Uniform(lane) => {
                let mut lanes = self.state.buffers.take(run.len);
                lanes.fill(lane);
                Ok(lanes)
            }
        }
    }

    fn single(&mut self, node: &Node) -> Result<f64, SpannedError> {
        let lanes = self.lanes(node, IndexRun::SINGLE)?;
        let lane = lanes[0];
        self.state.buffers.give_back(lanes);
        Ok(lane)
    }

    /// Does `work` with `index` at `value`, and then puts the index back.
    fn with_index<T>(
        &mut self,
        index: IndexId,
        value: i64,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let before = std::mem::replace(&mut self.state.index_values[index], value);
        let result = work(self);
        self.state.index_values[index] = before;
        result
    }

    fn evaluate(&mut self, node: &Node, run: IndexRun) -> Result<RunValues, SpannedError> {
        match node {
            Node::Float(lane) | Node::Integer(lane) => Ok(RunValues::Uniform(*lane)),
            Node::Index(index) => Ok(self.index(*index, run)),
            Node::Load { access, subscripts } => self.load(access, subscripts, run),
            Node::Gather { access, subscripts } => self.gather(access, subscripts, run),
            Node::Unary {
                op: UnaryOp::ToInteger,
                operand,
            } => self.convert_to_integer(operand, run),
            Node::Unary { op, operand } => self.unary(*op, operand, run),
            Node::Binary { op, left, right } => {
                let left = self.evaluate(left, run)?;
                let right = self.evaluate(right, run)?;
                Ok(self.combine(*op, left, right))
            }
            Node::Conditional {
                condition,
                then,
                otherwise,
            } => self.conditional(condition, Branches { then, otherwise }, run),
            Node::Reduce(reduce) => match run.index {
                Some(index) if node.depends_on(index) => self.reduce_along(reduce, index, run),
                _ => self.reduce_once(reduce).map(RunValues::Uniform),
            },
        }
    }

    fn index(&mut self, index: IndexId, run: IndexRun) -> RunValues {
        let first = self.state.index_values[index];
        if run.index != Some(index) {
            return RunValues::Uniform(first as f64);
        }
        let mut lanes = self.state.buffers.take(run.len);
        for (lane, value) in lanes.iter_mut().zip(first..) {
            *lane = value as f64;
        }
        RunValues::Varying(lanes)
    }

    fn convert_to_integer(
        &mut self,
        operand: &Node,
        run: IndexRun,
    ) -> Result<RunValues, SpannedError> {
        let mut lanes = self.lanes(operand, run)?;
        if let Some(value) = lanes.iter().find(|value| !value.is_finite()) {
            let message = format!("the formula takes {value} for an integer");
            return Err(invalid_value(&message));
        }
        UnaryOp::ToInteger.apply(&mut lanes);
        Ok(RunValues::Varying(lanes))
    }

    fn unary(
        &mut self,
        op: UnaryOp,
        operand: &Node,
        run: IndexRun,
    ) -> Result<RunValues, SpannedError> {
        match self.evaluate(operand, run)? {
            RunValues::Uniform(lane) => Ok(RunValues::Uniform(op.of(lane))),
            RunValues::Varying(mut lanes) => {
                op.apply(&mut lanes);
                Ok(RunValues::Varying(lanes))
            }
        }
    }

    fn combine(&mut self, op: BinaryOp, left: RunValues, right: RunValues) -> RunValues {
        use RunValues::{Uniform, Varying};

        match (left, right) {
            (Uniform(left), Uniform(right)) => Uniform(op.of(left, right)),
            (Varying(mut left), Uniform(right)) => {
                op.apply(BinaryOperands::SliceAndScalar(&mut left, right));
                Varying(left)
            }
            (Uniform(left), Varying(mut right)) => {
                op.apply(BinaryOperands::ScalarAndSlice(left, &mut right));
                Varying(right)
            }
            (Varying(mut left), Varying(right)) => {
                op.apply(BinaryOperands::Slices(&mut left, &right));
                self.state.buffers.give_back(right);
                Varying(left)
            }
        }
    }
}

/// The flat positions that a load reads over one run.
#[derive(Clone, Copy)]
struct StridedPositions {
    start: i64,
    stride: i64,
}

impl StridedPositions {
    #[inline(always)]
    fn nth(self, step: i64) -> usize {
        (self.start + step * self.stride) as usize
    }
}

/// Reading arrays.
impl Evaluator<'_> {
    fn load(
        &mut self,
        access: &ArrayAccess,
        subscripts: &[LinearForm],
        run: IndexRun,
    ) -> Result<RunValues, SpannedError> {
        let positions = self.positions(access, subscripts, run)?;
        if access.array == OWN_ARRAY {
            let mut lanes = self.state.buffers.take(run.len);
            for (lane, step) in lanes.iter_mut().zip(0..) {
                *lane = self.sources.own.get(positions.nth(step), access)?;
            }
            return Ok(RunValues::Varying(lanes));
        }

        let array = self.sources.arrays[access.array];
        let start = positions.start as usize;
        if positions.stride == 0 {
            return Ok(RunValues::Uniform(array.get(start)));
        }

        let mut lanes = self.state.buffers.take(run.len);
        if positions.stride == 1 {
            vectorised(
                #[inline(always)]
                || array.read(start, &mut lanes),
            );
            array.prefetch(start + run.len, run.len);
        } else {
            for (lane, step) in lanes.iter_mut().zip(0..) {
                *lane = array.get(positions.nth(step));
            }
        }
        Ok(RunValues::Varying(lanes))
    }

    /// Finds where a load reads. Its subscripts are linear, so only the ends of the run need to be
    /// checked against the bounds.
    fn positions(
        &self,
        access: &ArrayAccess,
        subscripts: &[LinearForm],
        run: IndexRun,
    ) -> Result<StridedPositions, SpannedError> {
        let mut start = 0;
        let mut stride = 0;
        for (subscript, &extent) in subscripts.iter().zip(self.sources.shape(access)) {
            let step = match run.index {
                Some(index) if run.len > 1 => subscript.factor(index),
                _ => 0,
            };
            let first = subscript.evaluate(|index| self.state.index_values[index]);
            let last = first.saturating_add(step.saturating_mul(run.len as i64 - 1));
            for end in [first, last] {
                if !(0..extent as i64).contains(&end) {
                    let name = self.sources.name(access);
                    return Err(bad_subscript(name, &access.span, end as f64, extent));
                }
            }
            start = start * extent as i64 + first;
            stride = stride * extent as i64 + step;
        }
        Ok(StridedPositions { start, stride })
    }

    fn gather(
        &mut self,
        access: &ArrayAccess,
        subscripts: &[Node],
        run: IndexRun,
    ) -> Result<RunValues, SpannedError> {
        // Each lane holds a flat position first, and then the element that lies there.
        let mut lanes = self.state.buffers.take(run.len);
        lanes.fill(0.0);

        for (subscript, &extent) in subscripts.iter().zip(self.sources.shape(access)) {
            let coordinates = self.lanes(subscript, run)?;
            for (position, &coordinate) in lanes.iter_mut().zip(coordinates.iter()) {
                if !is_valid_subscript(coordinate, extent) {
                    let name = self.sources.name(access);
                    return Err(bad_subscript(name, &access.span, coordinate, extent));
                }
                *position = *position * extent as f64 + coordinate;
            }
            self.state.buffers.give_back(coordinates);
        }

        for lane in lanes.iter_mut() {
            let position = *lane as usize;
            *lane = match access.array {
                OWN_ARRAY => self.sources.own.get(position, access)?,
                array => self.sources.arrays[array].get(position),
            };
        }
        Ok(RunValues::Varying(lanes))
    }
}

#[derive(Clone, Copy)]
struct Branches<'n> {
    then: &'n Node,
    otherwise: &'n Node,
}

impl<'n> Branches<'n> {
    fn taken(self, condition: f64) -> &'n Node {
        if condition != 0.0 {
            self.then
        } else {
            self.otherwise
        }
    }
}

fn take_same_branch(a: &f64, b: &f64) -> bool {
    (*a != 0.0) == (*b != 0.0)
}

/// Conditionals.
impl Evaluator<'_> {
    fn conditional(
        &mut self,
        condition: &Node,
        branches: Branches,
        run: IndexRun,
    ) -> Result<RunValues, SpannedError> {
        // Each lane holds a condition first, and then the value of the branch that it takes.
        let mut lanes = match self.evaluate(condition, run)? {
            RunValues::Uniform(condition) => return self.evaluate(branches.taken(condition), run),
            RunValues::Varying(conditions) => conditions,
        };

        // A condition on data flips at every other element. An error from computing both branches
        // may lie where its branch is not taken, so the slower way then decides whether it counts.
        let flips_often = lanes.chunk_by(take_same_branch).nth(MANY_FLIPS).is_some();
        if !flips_often || self.select_from_both(&mut lanes, branches, run).is_err() {
            self.compute_where_taken(&mut lanes, branches, run)?;
        }
        Ok(RunValues::Varying(lanes))
    }

    /// Computes both branches over the whole run. After an error, `lanes` is as it was.
    fn select_from_both(
        &mut self,
        lanes: &mut [f64],
        branches: Branches,
        run: IndexRun,
    ) -> Result<(), SpannedError> {
        let then = self.lanes(branches.then, run)?;
        let otherwise = self.lanes(branches.otherwise, run)?;
        for ((lane, &then), &otherwise) in lanes.iter_mut().zip(&*then).zip(&*otherwise) {
            *lane = if *lane != 0.0 { then } else { otherwise };
        }
        self.state.buffers.give_back(then);
        self.state.buffers.give_back(otherwise);
        Ok(())
    }

    /// Computes each branch only where it is taken, so that the condition can guard a subscript.
    fn compute_where_taken(
        &mut self,
        lanes: &mut [f64],
        branches: Branches,
        run: IndexRun,
    ) -> Result<(), SpannedError> {
        let mut offset = 0;
        for stretch in lanes.chunk_by_mut(take_same_branch) {
            let branch = branches.taken(stretch[0]);
            let part = run.at_most(stretch.len());
            let values = match run.index {
                Some(index) => {
                    let first = self.state.index_values[index] + offset;
                    self.with_index(index, first, |this| this.lanes(branch, part))?
                }
                None => self.lanes(branch, part)?,
            };
            stretch.copy_from_slice(&values);
            self.state.buffers.give_back(values);
            offset += part.len as i64;
        }
        Ok(())
    }
}

/// How badly an index suits being the one that runs go along. The lesser of two is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RunPenalty {
    is_short: bool,
    strided_loads: usize,
}

/// Reductions.
impl Evaluator<'_> {
    /// The result of `reduce` for each element of `run`, which goes along the index `outer`.
    ///
    /// The terms are computed in runs along whichever index reads memory in order: the outer one,
    /// or the reduction's own.
    fn reduce_along(
        &mut self,
        reduce: &ReduceNode,
        outer: IndexId,
        run: IndexRun,
    ) -> Result<RunValues, SpannedError> {
        let plan = self.sources.plan;
        let penalty = |index| RunPenalty {
            is_short: plan.extent(index).is_some_and(|len| len < SHORT_EXTENT),
            strided_loads: reduce.term.strided_loads(index),
        };
        if !reduce.range.depends_on(outer) && penalty(outer) < penalty(reduce.index) {
            return self.reduce_side_by_side(reduce, run);
        }

        let mut lanes = self.state.buffers.take(run.len);
        for (lane, value) in lanes.iter_mut().zip(self.state.index_values[outer]..) {
            *lane = self.with_index(outer, value, |this| this.reduce_once(reduce))?;
        }
        Ok(RunValues::Varying(lanes))
    }

    /// Advances the reductions of a whole run together, by one term each at a time.
    fn reduce_side_by_side(
        &mut self,
        reduce: &ReduceNode,
        run: IndexRun,
    ) -> Result<RunValues, SpannedError> {
        let mut totals = RunValues::Uniform(reduce.op.identity());
        for value in self.range(reduce)? {
            let terms =
                self.with_index(reduce.index, value, |this| this.evaluate(&reduce.term, run))?;
            totals = self.combine(reduce.op.combiner(), totals, terms);
        }
        Ok(totals)
    }

    /// The result of `reduce` at the present values of the indices. A long one uses all cores.
    fn reduce_once(&mut self, reduce: &ReduceNode) -> Result<f64, SpannedError> {
        let range = self.range(reduce)?;
        let term_count = (range.end - range.start) as usize;
        let job_len = values_per_job(self.sources.plan, &reduce.term);
        if term_count <= job_len {
            return self.reduce_range(reduce, range);
        }

        let reduce_job = |job: usize| {
            let start = range.start + (job * job_len) as i64;
            let end = range.end.min(start + job_len as i64);
            let mut state = EvaluatorState {
                index_values: self.state.index_values.clone(),
                buffers: BufferPool::default(),
            };
            Evaluator::new(self.sources, &mut state).reduce_range(reduce, start..end)
        };
        let jobs = (0..term_count.div_ceil(job_len)).into_par_iter();
        let mut totals: Vec<f64> = jobs.map(reduce_job).collect::<Result<_, _>>()?;
        Ok(reduce.op.fold(&mut totals))
    }

    /// Reduces the terms in `range` on this thread. Their runs are combined lane by lane, and then
    /// the lanes are folded into one.
    fn reduce_range(
        &mut self,
        reduce: &ReduceNode,
        range: Range<i64>,
    ) -> Result<f64, SpannedError> {
        let mut totals: Option<RunBuffer> = None;
        for start in range.clone().step_by(MAX_RUN_LEN) {
            let run = IndexRun::along(reduce.index, (range.end - start) as usize);
            let terms =
                self.with_index(reduce.index, start, |this| this.lanes(&reduce.term, run))?;
            match &mut totals {
                None => totals = Some(terms),
                Some(totals) => {
                    let operands = BinaryOperands::Slices(totals, &terms);
                    reduce.op.combiner().apply(operands);
                    self.state.buffers.give_back(terms);
                }
            }
        }

        let Some(mut totals) = totals else {
            return Ok(reduce.op.identity());
        };
        let total = reduce.op.fold(&mut totals);
        self.state.buffers.give_back(totals);
        Ok(total)
    }

    /// The range of the index of `reduce`, at the present values of the others.
    fn range(&mut self, reduce: &ReduceNode) -> Result<Range<i64>, SpannedError> {
        let start = self.single(&reduce.range.start)?;
        let end = self.single(&reduce.range.end)?;
        if let Some(start) = exact_integer(start)
            && let Some(end) = exact_integer(end)
            && end - start <= MAX_ELEMENTS as i64
        {
            return Ok(start..end.max(start));
        }
        Err(bad_range(&reduce.span, start, end))
    }
}
