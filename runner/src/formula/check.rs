//! Resolves names, finds each index's range, and checks that shapes agree, for one set of sizes.

use std::f64::consts::PI;

use indexmap::IndexMap;

use super::element_count;
use super::functions::{BINARY_FUNCTIONS, Binary, Reduction, UNARY_FUNCTIONS, Unary};
use super::node::{Access, ArrayId, IndexId, Node, Reduce, integer};
use super::plan::Plan;
use super::syntax::{Expr, Formula, Index, Kind, Name, Statement};
use crate::array::Element;
use crate::document::{Mistake, Span};

const CONSTANTS: [(&str, f64); 2] = [("pi", PI), ("inf", f64::INFINITY)];

type Checked<T> = Result<T, Mistake>;
type Scope = Vec<(String, IndexId)>;

pub type Sizes = IndexMap<String, u64>;

#[derive(Clone, Debug)]
pub struct Declared {
    pub name: String,
    pub element: Element,
    pub shape: Vec<usize>,
}

impl Declared {
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> u64 {
        (self.count() * self.element.size()) as u64
    }
}

/// The value of an expression that names only sizes.
pub fn constant(expr: &Expr, sizes: &Sizes) -> Checked<f64> {
    match Checker::new(sizes, &[], &[]).lower(expr)? {
        Node::Constant(value) => Ok(value),
        _ => Err(Mistake::new(expr.span.clone(), "only numbers, sizes and functions of them can stand here")),
    }
}

pub fn whole_number(expr: &Expr, sizes: &Sizes) -> Checked<u64> {
    let value = constant(expr, sizes)?;
    integer(value).and_then(|value| value.try_into().ok()).ok_or_else(|| {
        let mistake = Mistake::new(expr.span.clone(), format!("this is {value:?}, not a whole number from 0 to 2^53"));
        if value.fract() > 0.0 { mistake.help("`a // b` divides and rounds down") } else { mistake }
    })
}

/// A subscript that is just an index's name, and the extent that it implies.
struct Use<'a> {
    array: &'a str,
    extent: usize,
    span: Span,
}

pub struct Checker<'a> {
    sizes: &'a Sizes,
    outputs: &'a [Declared],
    arrays: IndexMap<String, ArrayId>,
    /// The indices on the left of each statement.
    left_sides: IndexMap<ArrayId, Scope>,
    scope: Scope,
    plan: Plan,
}

impl<'a> Checker<'a> {
    pub fn new(sizes: &'a Sizes, inputs: &[Declared], outputs: &'a [Declared]) -> Self {
        let arrays = inputs.iter().enumerate().map(|(id, input)| (input.name.clone(), id)).collect();
        Self { sizes, outputs, arrays, left_sides: IndexMap::new(), scope: Vec::new(), plan: Plan::new(inputs) }
    }

    pub fn define(&mut self, formula: &Formula) -> Checked<()> {
        formula.statements.iter().try_for_each(|statement| self.statement(statement))
    }

    /// The arrays that the formula has defined.
    pub fn defined(&self) -> impl Iterator<Item = (&str, ArrayId)> {
        self.arrays.iter().filter(|(_, id)| self.left_sides.contains_key(*id)).map(|(name, &id)| (name.as_str(), id))
    }

    /// Defines a value for each element of the defined `array`, which may use the indices on the
    /// left of its statement. If it uses none, the result has one element.
    pub fn beside(&mut self, array: ArrayId, expr: &Expr) -> Checked<ArrayId> {
        self.scope = self.left_sides[&array].clone();
        let value = self.lower(expr)?;
        let indices: Vec<_> = self.scope.drain(..).map(|(_, id)| id).collect();
        let indices = if value.free_indices().is_empty() { Vec::new() } else { indices };
        Ok(self.plan.define("", Element::F64, indices, value))
    }

    pub fn finish(self) -> Plan {
        self.plan
    }

    fn statement(&mut self, Statement { target, indices, value }: &Statement) -> Checked<()> {
        self.require_unused(target)?;
        let output = self.outputs.iter().find(|output| output.name == target.text);
        if let Some(output) = output {
            require_rank(target, output.shape.len(), indices.len())?;
        }
        let mut shape = Vec::new();
        for (axis, index) in indices.iter().enumerate() {
            let declared = output.map(|output| Use {
                array: &output.name,
                extent: output.shape[axis],
                span: index.name.span.clone(),
            });
            let extent = match (self.introduce(index, value, declared)?, output) {
                ([Node::Constant(0.0), Node::Constant(end)], _) if integer(end).is_some_and(|end| end >= 0) => {
                    end as usize
                }
                _ => {
                    let message = "on the left of `=`, a range runs from 0 to a whole number made of sizes";
                    return Err(Mistake::new(index.name.span.clone(), message));
                }
            };
            if let Some(declared) = output.map(|output| output.shape[axis]).filter(|&declared| declared != extent) {
                let message =
                    format!("this range has {extent} values, but `{}` is declared with {declared} here", target.text);
                return Err(Mistake::new(index.name.span.clone(), message));
            }
            shape.push(extent);
        }
        if element_count(&shape).is_none() {
            return Err(Mistake::new(target.span.clone(), format!("`{}` would have over 2^36 elements", target.text)));
        }
        let value = self.lower(value)?;
        let left_side = std::mem::take(&mut self.scope);
        let element = output.map_or(Element::F64, |output| output.element);
        let id = self.plan.define(&target.text, element, left_side.iter().map(|(_, id)| *id).collect(), value);
        self.arrays.insert(target.text.clone(), id);
        self.left_sides.insert(id, left_side);
        Ok(())
    }

    fn require_unused(&self, name: &Name) -> Checked<()> {
        let taken = match () {
            () if self.sizes.contains_key(&name.text) => "a size",
            () if self.arrays.contains_key(&name.text) => "an array",
            () => return Ok(()),
        };
        Err(Mistake::new(name.span.clone(), format!("`{}` already names {taken}", name.text))
            .help("choose another name"))
    }

    /// Puts an index in scope and returns its range.
    fn introduce(&mut self, index: &Index, body: &Expr, declared: Option<Use>) -> Checked<[Node; 2]> {
        self.require_unused(&index.name)?;
        let range = match &index.range {
            Some([start, end]) => [self.lower(start)?, self.lower(end)?],
            None => [Node::Constant(0.0), Node::Constant(self.implied_extent(&index.name, body, declared)? as f64)],
        };
        self.scope.push((index.name.text.clone(), self.plan.new_index(&range)));
        Ok(range)
    }

    fn implied_extent(&self, index: &Name, body: &Expr, declared: Option<Use>) -> Checked<usize> {
        let mut uses = Vec::from_iter(declared);
        self.find_uses(&index.text, body, &mut uses)?;
        let name = &index.text;
        let Some(first) = uses.first() else {
            return Err(Mistake::new(
                index.span.clone(),
                format!("`{name}` subscripts no array on its own, so its range is unknown"),
            )
            .help(format!("state it: `{name} in 0..n`")));
        };
        match uses.iter().find(|other| other.extent != first.extent) {
            None => Ok(first.extent),
            Some(other) => {
                let message = format!(
                    "shapes disagree: `{name}` runs over {} values of `{}` here, and over {} of `{}`",
                    other.extent, other.array, first.extent, first.array
                );
                let help =
                    format!("check the shapes and the order of the subscripts, or state the range: `{name} in 0..n`");
                Err(Mistake::new(other.span.clone(), message).help(help))
            }
        }
    }

    fn find_uses<'e>(&self, index: &str, expr: &'e Expr, uses: &mut Vec<Use<'e>>) -> Checked<()> {
        if expr.bound_indices().iter().any(|inner| inner.name.text == index) {
            return Ok(());
        }
        if let Kind::Element(array) = &expr.kind {
            let shape = &self.plan.array(self.access(array, expr)?.array).shape;
            for (subscript, &extent) in expr.operands.iter().zip(shape) {
                if subscript.as_name().is_some_and(|name| name.text == index) {
                    uses.push(Use { array: &array.text, extent, span: subscript.span.clone() });
                }
            }
        }
        expr.operands.iter().try_for_each(|operand| self.find_uses(index, operand, uses))
    }

    fn access(&self, name: &Name, expr: &Expr) -> Checked<Access> {
        let Some(&array) = self.arrays.get(&name.text) else {
            return Err(self.unknown("array", name, self.arrays.keys().map(String::as_str)));
        };
        require_rank(name, self.plan.array(array).shape.len(), expr.operands.len())?;
        Ok(Access { array, span: expr.span.clone() })
    }

    fn unknown<'k>(&self, what: &str, name: &Name, known: impl Iterator<Item = &'k str>) -> Mistake {
        if self.outputs.iter().any(|output| output.name == name.text) {
            return Mistake::new(name.span.clone(), format!("`{}` is read before it is defined", name.text));
        }
        Mistake::unknown(name.span.clone(), what, &name.text, known)
    }

    fn lower(&mut self, expr: &Expr) -> Checked<Node> {
        let truth = |node| Node::binary(Binary::NotEqual, node, Node::Constant(0.0));
        let mut operand = |at: usize| self.lower(&expr.operands[at]);
        Ok(match &expr.kind {
            Kind::Number(value) => Node::Constant(*value),
            Kind::Binary(op) => Node::binary(*op, operand(0)?, operand(1)?),
            Kind::Negate => Node::unary(Unary::Negate, operand(0)?),
            Kind::Not => Node::binary(Binary::Equal, operand(0)?, Node::Constant(0.0)),
            Kind::And => Node::choice(operand(0)?, truth(operand(1)?), Node::Constant(0.0)),
            Kind::Or => Node::choice(operand(0)?, Node::Constant(1.0), truth(operand(1)?)),
            Kind::Choice => Node::choice(operand(0)?, operand(1)?, operand(2)?),
            Kind::Element(name) => {
                let subscripts = (0..expr.operands.len()).map(operand).collect::<Checked<_>>()?;
                Node::element(self.access(name, expr)?, subscripts)
            }
            Kind::Call(function) => call(function, (0..expr.operands.len()).map(operand).collect::<Checked<_>>()?)?,
            Kind::Name(name) => self.name(name, expr)?,
            Kind::Reduce(op, _) => self.reduce(*op, expr, &expr.operands[0])?,
            Kind::Mean(_) => {
                let total = self.reduce(Reduction::Sum, expr, &expr.operands[0])?;
                let count = self.reduce(Reduction::Sum, expr, &Expr::number(1.0, expr.span.clone()))?;
                Node::binary(Binary::Divide, total, count)
            }
        })
    }

    fn name(&self, name: &Name, expr: &Expr) -> Checked<Node> {
        if let Some((_, index)) = self.scope.iter().rfind(|(index, _)| *index == name.text) {
            Ok(Node::Index(*index))
        } else if let Some(&size) = self.sizes.get(&name.text) {
            Ok(Node::Constant(size as f64))
        } else if self.arrays.contains_key(&name.text) {
            Ok(Node::Load(self.access(name, expr)?, Vec::new()))
        } else if let Some((_, value)) = CONSTANTS.iter().find(|(constant, _)| *constant == name.text) {
            Ok(Node::Constant(*value))
        } else {
            let known = self.scope.iter().map(|(index, _)| index).chain(self.sizes.keys()).chain(self.arrays.keys());
            Err(self.unknown("name", name, known.map(String::as_str).chain(CONSTANTS.map(|(constant, _)| constant))))
        }
    }

    /// Reduces `term` over the indices of `reduction`, whose own operand implies their ranges.
    fn reduce(&mut self, op: Reduction, reduction: &Expr, term: &Expr) -> Checked<Node> {
        let outer_scope = self.scope.len();
        let indices = reduction.bound_indices().iter();
        let ranges =
            indices.map(|index| self.introduce(index, &reduction.operands[0], None)).collect::<Checked<Vec<_>>>()?;
        let term = self.lower(term)?;
        Ok(self.scope.drain(outer_scope..).zip(ranges).rfold(term, |body, ((_, index), range)| {
            Node::reduce(Reduce { op, index, range, body, span: reduction.span.clone() })
        }))
    }
}

fn require_rank(array: &Name, rank: usize, subscripts: usize) -> Checked<()> {
    if rank == subscripts {
        return Ok(());
    }
    let takes = match rank {
        0 => "no subscripts".into(),
        1 => "1 subscript".into(),
        _ => format!("{rank} subscripts"),
    };
    Err(Mistake::new(array.span.clone(), format!("`{}` takes {takes}, not {subscripts}", array.text))
        .help("give one subscript for each entry of its shape"))
}

fn call(function: &Name, arguments: Vec<Node>) -> Checked<Node> {
    fn exactly<const N: usize>(function: &Name, arguments: Vec<Node>) -> Checked<[Node; N]> {
        arguments.try_into().map_err(|given: Vec<_>| {
            let (name, plural) = (&function.text, if N == 1 { "" } else { "s" });
            let mistake = Mistake::new(
                function.span.clone(),
                format!("`{name}` takes {N} argument{plural}, not {}", given.len()),
            );
            if ["min", "max"].contains(&name.as_str()) {
                mistake.help(format!("over an index, write `{name}[i](x[i])`"))
            } else {
                mistake
            }
        })
    }
    let name = function.text.as_str();
    if let Some((_, op)) = UNARY_FUNCTIONS.iter().find(|(known, _)| *known == name) {
        return exactly(function, arguments).map(|[x]| Node::unary(*op, x));
    }
    if let Some((_, op)) = BINARY_FUNCTIONS.iter().find(|(known, _)| *known == name) {
        return exactly(function, arguments).map(|[a, b]| Node::binary(*op, a, b));
    }
    let known = UNARY_FUNCTIONS.map(|(name, _)| name).into_iter().chain(BINARY_FUNCTIONS.map(|(name, _)| name));
    let unknown = Mistake::unknown(function.span.clone(), "function", name, known.chain(["clamp"]));
    match name {
        "clamp" => exactly(function, arguments)
            .map(|[x, low, high]| Node::binary(Binary::Min, Node::binary(Binary::Max, x, low), high)),
        "sum" | "mean" => Err(unknown.help(format!("a reduction names its index: `{name}[i](x[i])`"))),
        "where" | "select" => Err(unknown.help("a conditional is `condition ? a : b`")),
        _ => Err(unknown),
    }
}
