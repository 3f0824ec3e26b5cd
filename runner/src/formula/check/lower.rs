//! Lowers an expression from its syntax tree to a typed node.

use super::extents::{AxisUse, implied_extent};
use super::functions::{self, EPSILON};
use super::symbols::{ScopedIndex, SymbolTable, check_element_count};
use super::typed::{Domain, Typed};
use crate::array::Number;
use crate::document::{Span, SpannedError};
use crate::formula::ops::{BinaryOp, ReduceOp, SortOp, SortOutput, UnaryOp};
use crate::formula::plan::{IndexId, IndexRange, Node, Plan, ReduceNode, SortedElement};
use crate::formula::syntax::{Expr, ExprKind, Identifier, IndexDeclaration};

/// Lowers expressions. It adds their indices and their sorts to the plan.
pub struct Lowering<'l, 'a> {
    symbols: &'l mut SymbolTable<'a>,
    plan: &'l mut Plan,
    is_decimal: bool,
}

/// An index that has been put in scope.
pub struct BoundIndex {
    pub id: IndexId,
    pub range: IndexRange,
}

impl<'l, 'a> Lowering<'l, 'a> {
    pub fn new(symbols: &'l mut SymbolTable<'a>, plan: &'l mut Plan) -> Self {
        Self {
            symbols,
            plan,
            is_decimal: false,
        }
    }

    /// The same, but each constant step is rounded to 13 decimal digits. So `0.021 / 0.0042` is 5,
    /// as it is on paper, and not a little more.
    pub fn in_decimals(self) -> Self {
        Self {
            is_decimal: true,
            ..self
        }
    }

    /// Checks `expr`, whose free indices must be in scope, and gives its value.
    pub fn lower(&mut self, expr: &Expr) -> Result<Typed, SpannedError> {
        let value = self.lower_exactly(expr)?;
        if self.is_decimal
            && value.domain == Domain::Float
            && let Some(number) = value.as_number()
        {
            return Ok(Typed::float(nearest_decimal(number.to_f64())));
        }
        Ok(value)
    }

    fn lower_exactly(&mut self, expr: &Expr) -> Result<Typed, SpannedError> {
        let span = &expr.span;
        match &expr.kind {
            ExprKind::Number(Number::Float(value)) => Ok(Typed::float(*value)),
            ExprKind::Number(Number::Integer(value)) => Ok(Typed::whole(*value)),
            ExprKind::Name(name) => self.symbols.value(name),
            ExprKind::Element { array, subscripts } => self.element(array, subscripts, span),
            ExprKind::Call {
                function,
                arguments,
            } => self.call(function, arguments),
            ExprKind::Negate(operand) => self.negate(operand),
            ExprKind::Not(operand) => self.compare_with_zero(BinaryOp::Equal, operand),
            ExprKind::Binary { op, left, right } => self.binary(*op, left, right, span),
            ExprKind::And { left, right } => self.and(left, right),
            ExprKind::Or { left, right } => self.or(left, right),
            ExprKind::Conditional {
                condition,
                then,
                otherwise,
            } => self.conditional(condition, then, otherwise),
            ExprKind::Reduce { op, indices, term } => self.reduce(*op, indices, term, span),
            ExprKind::Mean { indices, term } => self.mean(indices, term, span),
            ExprKind::ArgExtreme { op, index, term } => self.arg_extreme(*op, index, term, span),
            ExprKind::Sort {
                op,
                index,
                term,
                rank,
            } => self.sort(*op, index, term, rank, span),
        }
    }

    /// Lowers each of `expressions` to floating-point lanes, as subscripts are.
    pub fn lower_subscripts(&mut self, expressions: &[Expr]) -> Result<Vec<Node>, SpannedError> {
        let mut nodes = Vec::new();
        for expr in expressions {
            nodes.push(self.lower(expr)?.into_float());
        }
        Ok(nodes)
    }

    /// Puts an index in scope. If it states no range, it takes the extent of the `declared` axis
    /// and of those that it subscripts in `expressions`.
    pub fn bind_index<'e>(
        &mut self,
        index: &IndexDeclaration,
        expressions: &[&'e Expr],
        declared: Option<AxisUse<'e>>,
    ) -> Result<BoundIndex, SpannedError> {
        self.symbols.check_unused(&index.name)?;
        let range = match &index.range {
            Some(stated) => IndexRange {
                start: self.lower(&stated.start)?.into_float(),
                end: self.lower(&stated.end)?.into_float(),
            },
            None => {
                let extent = implied_extent(self.symbols, &index.name, expressions, declared)?;
                IndexRange::up_to(extent)
            }
        };

        let id = self.plan.add_index(&range);
        let name = index.name.text.clone();
        self.symbols.scope.push(ScopedIndex { name, id });
        Ok(BoundIndex { id, range })
    }
}

/// Elements, calls and operators.
impl Lowering<'_, '_> {
    fn element(
        &mut self,
        array: &Identifier,
        subscripts: &[Expr],
        span: &Span,
    ) -> Result<Typed, SpannedError> {
        let subscripts = self.lower_subscripts(subscripts)?;
        let array = self.symbols.array(array, subscripts.len())?;
        Ok(array.element_at(subscripts, span.clone()))
    }

    fn call(&mut self, function: &Identifier, arguments: &[Expr]) -> Result<Typed, SpannedError> {
        // `epsilon(x)` is the gap above 1 in the element type of the array `x`.
        if function.text == EPSILON
            && let [argument] = arguments
            && let Some(array) = argument.as_name()
            && let Some(element) = self.symbols.element_type(&array.text)
        {
            return Ok(Typed::float(match element.fraction_bits() {
                Some(bits) => 0.5f64.powi(bits as i32),
                None => 0.0,
            }));
        }

        let mut values = Vec::new();
        for argument in arguments {
            values.push(self.lower(argument)?);
        }
        functions::call(function, values)
    }

    fn negate(&mut self, operand: &Expr) -> Result<Typed, SpannedError> {
        Ok(Typed::unary(UnaryOp::Negate, self.lower(operand)?))
    }

    fn compare_with_zero(&mut self, op: BinaryOp, operand: &Expr) -> Result<Typed, SpannedError> {
        Ok(Typed::binary(op, self.lower(operand)?, Typed::whole(0)))
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        left: &Expr,
        right: &Expr,
        span: &Span,
    ) -> Result<Typed, SpannedError> {
        let left_value = self.lower(left)?;
        let right_value = self.lower(right)?;
        if op == BinaryOp::Power && could_be_xor(&left_value, &right_value, right) {
            let message = "between these integers, `^` could be an exclusive or, or a power";
            let help = "write `bit_xor(a, b)` or `pow(a, b)`";
            return Err(SpannedError::new(span.clone(), message).help(help));
        }
        Ok(Typed::binary(op, left_value, right_value))
    }

    /// `left && right` is a conditional, so that the left side can guard the right.
    fn and(&mut self, left: &Expr, right: &Expr) -> Result<Typed, SpannedError> {
        let left = self.lower(left)?;
        let right = self.compare_with_zero(BinaryOp::NotEqual, right)?;
        Ok(Typed::conditional(left, right, Typed::whole(0)))
    }

    /// `left || right` is a conditional, so that the left side can guard the right.
    fn or(&mut self, left: &Expr, right: &Expr) -> Result<Typed, SpannedError> {
        let left = self.lower(left)?;
        let right = self.compare_with_zero(BinaryOp::NotEqual, right)?;
        Ok(Typed::conditional(left, Typed::whole(1), right))
    }

    fn conditional(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: &Expr,
    ) -> Result<Typed, SpannedError> {
        let condition = self.lower(condition)?;
        let then = self.lower(then)?;
        let otherwise = self.lower(otherwise)?;
        Ok(Typed::conditional(condition, then, otherwise))
    }
}

fn nearest_decimal(value: f64) -> f64 {
    // Rust parses every number that it prints, `inf` and `NaN` too.
    format!("{value:.12e}").parse().unwrap_or(value)
}

/// Reductions and sorts.
impl Lowering<'_, '_> {
    fn reduce(
        &mut self,
        op: ReduceOp,
        indices: &[IndexDeclaration],
        term: &Expr,
        span: &Span,
    ) -> Result<Typed, SpannedError> {
        let bound = self.bind_indices(indices, term)?;
        let term = self.lower(term)?;
        Ok(self.close_reduction(op, bound, term, span))
    }

    /// A mean is a floating-point sum, divided by a sum of ones.
    fn mean(
        &mut self,
        indices: &[IndexDeclaration],
        term: &Expr,
        span: &Span,
    ) -> Result<Typed, SpannedError> {
        let bound = self.bind_indices(indices, term)?;
        let float_term = Typed::new(self.lower(term)?.into_float(), Domain::Float);
        let total = self.close_reduction(ReduceOp::Sum, bound, float_term, span);

        let bound = self.bind_indices(indices, term)?;
        let count = self.close_reduction(ReduceOp::Sum, bound, Typed::whole(1), span);
        Ok(Typed::binary(BinaryOp::Divide, total, count))
    }

    /// An `argmax` or `argmin` is two reductions: one finds the extreme, and the other the least
    /// index at which the term equals it.
    fn arg_extreme(
        &mut self,
        op: ReduceOp,
        index: &IndexDeclaration,
        term: &Expr,
        span: &Span,
    ) -> Result<Typed, SpannedError> {
        let first_pass = self.bind_index(index, &[term], None)?;
        let first_index = first_pass.id;
        let value = self.lower(term)?;
        let extreme = self.close_reduction(op, vec![first_pass], value.clone(), span);

        let second_pass = self.bind_index(index, &[term], None)?;
        let domain = value.domain;
        let mut value = value.into_node(domain);
        value.replace_index(first_index, second_pass.id);

        let is_extreme = Typed::binary(BinaryOp::Equal, Typed::new(value, domain), extreme);
        let here = Node::Index(second_pass.id);
        let nowhere = Node::Float(f64::INFINITY);
        let position = Node::conditional(is_extreme.into_float(), here, nowhere);
        let position = Typed::new(position, Domain::Whole);
        Ok(self.close_reduction(ReduceOp::Min, vec![second_pass], position, span))
    }

    /// A sort is a step that sorts a row for each value of the term's other indices. The expression
    /// takes one element of its result.
    fn sort(
        &mut self,
        op: SortOp,
        index: &IndexDeclaration,
        term: &Expr,
        rank: &Expr,
        span: &Span,
    ) -> Result<Typed, SpannedError> {
        let along = self.bind_index(index, &[term], None)?.id;
        let value = self.lower(term)?;
        self.symbols.scope.pop();
        let domain = value.domain;
        let value = value.into_node(domain);

        let mut rows: Vec<IndexId> = value.free_indices().into_iter().collect();
        rows.retain(|&index| index != along);
        self.check_sortable(&value, &[&rows[..], &[along]].concat(), span)?;

        let rank = self.lower(rank)?.into_float();
        let element = self.plan.add_sort(SortedElement {
            op,
            element: domain.element(),
            rows,
            along,
            value,
            rank,
            span: span.clone(),
        });
        Ok(match op.output {
            SortOutput::Values => Typed::new(element, domain),
            SortOutput::Positions => {
                let position = Node::binary(BinaryOp::Add, element, self.first_value(along));
                Typed::new(position, Domain::Whole)
            }
        })
    }

    /// Refuses a term that cannot be computed beforehand, as an array over `axes`.
    fn check_sortable(
        &self,
        term: &Node,
        axes: &[IndexId],
        span: &Span,
    ) -> Result<(), SpannedError> {
        let are_fixed = self.plan.are_fixed(axes.iter().copied());
        match self.plan.shape(axes) {
            Some(shape) if are_fixed && !term.reads_own_array() => {
                check_element_count("this sort", span, &shape)
            }
            _ => {
                let message = "a sort takes fixed ranges, and arrays that are already defined";
                let help = "give the values an array of their own first";
                Err(SpannedError::new(span.clone(), message).help(help))
            }
        }
    }

    fn first_value(&self, index: IndexId) -> Node {
        Node::Float(self.plan.first_value(index) as f64)
    }

    /// Puts the indices of a reduction of `term` in scope.
    fn bind_indices(
        &mut self,
        indices: &[IndexDeclaration],
        term: &Expr,
    ) -> Result<Vec<BoundIndex>, SpannedError> {
        let mut bound = Vec::new();
        for index in indices {
            bound.push(self.bind_index(index, &[term], None)?);
        }
        Ok(bound)
    }

    /// Reduces `term` over `indices`, which are the innermost in scope, and takes them out of it.
    fn close_reduction(
        &mut self,
        op: ReduceOp,
        indices: Vec<BoundIndex>,
        term: Typed,
        span: &Span,
    ) -> Typed {
        let domain = term.domain;
        let stored_type = term.stored_type;

        let mut node = term.into_node(domain);
        for BoundIndex { id, range } in indices.into_iter().rev() {
            self.symbols.scope.pop();
            node = Node::reduce(ReduceNode {
                op: domain.reduction(op),
                index: id,
                range,
                term: node,
                span: span.clone(),
            });
        }
        let reduced = Typed::new(node, domain);

        // The extreme of no integers is the far end of their own type, and not of 64 bits.
        let Some(element) = stored_type else {
            return reduced;
        };
        let (least, greatest) = element.integer_range().into_inner();
        match op {
            ReduceOp::Max => Typed::binary(BinaryOp::Max, reduced, Typed::whole(least)),
            ReduceOp::Min => Typed::binary(BinaryOp::Min, reduced, Typed::whole(greatest)),
            _ => reduced,
        }
    }
}

/// Whether `base ^ exponent` is as likely to mean C's exclusive or as a power.
fn could_be_xor(base: &Typed, exponent: &Typed, written_exponent: &Expr) -> bool {
    let is_varying_integer =
        |value: &Typed| value.domain != Domain::Float && value.as_number().is_none();
    // Nobody raises an integer to the power 1, or to one that overflows 64 bits.
    let is_bit_mask = matches!(
        written_exponent.kind,
        ExprKind::Number(Number::Integer(1 | 64..))
    );
    is_varying_integer(base) && (is_varying_integer(exponent) || is_bit_mask)
}
