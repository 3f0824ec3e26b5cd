//! Resolves an expression's names, finds each index's range, and checks that shapes agree.

use std::f64::consts::PI;

use super::calls::call;
use super::check::{Checked, Known, Planner, require_room};
use super::functions::{Binary, Reduction, Unary};
use super::node::{Access, IndexId, Node, Reduce};
use super::syntax::{Expr, Index, Kind, Name, Order};
use super::typed::{Domain, Typed};
use crate::array::{ElementType, Number};
use crate::document::{Span, SpannedError};

const CONSTANTS: [(&str, f64); 2] = [("pi", PI), ("inf", f64::INFINITY)];

/// A subscript that is just an index's name, and the extent that it implies.
pub struct Use<'a> {
    pub array: &'a str,
    pub extent: usize,
    pub span: Span,
}

fn whole(value: i128) -> Typed {
    Typed::number(Number::Integer(value))
}

/// `^` is a power, but C's is an exclusive or. Where that is as likely a reading, the spec must name the function.
fn caret(expr: &Expr, base: Typed, exponent: Typed) -> Checked<Typed> {
    let is_varying_integer =
        |side: &Typed| side.domain != Domain::Real && side.as_number().is_none();
    // Nobody raises an integer to the power 1, or to one that overflows 64 bits.
    let is_bit_mask = matches!(
        expr.operands[1].kind,
        Kind::Number(Number::Integer(1 | 64..))
    );
    if is_varying_integer(&base) && (is_varying_integer(&exponent) || is_bit_mask) {
        return Err(SpannedError::new(
            expr.span.clone(),
            "between these integers, `^` could be an exclusive or, or a power",
        )
        .help("write `bit_xor(a, b)` or `pow(a, b)`"));
    }
    Ok(Typed::binary(Binary::Power, base, exponent))
}

impl Planner<'_> {
    /// Puts an index in scope and returns its range.
    pub(super) fn introduce(
        &mut self,
        index: &Index,
        bodies: &[&Expr],
        declared: Option<Use>,
    ) -> Checked<[Node; 2]> {
        self.require_unused(&index.name)?;
        let range = match &index.range {
            Some([start, end]) => [self.lower(start)?.real(), self.lower(end)?.real()],
            None => [
                0.0,
                self.implied_extent(&index.name, bodies, declared)? as f64,
            ]
            .map(Node::Constant),
        };
        self.scope
            .push((index.name.text.clone(), self.plan.new_index(&range)));
        Ok(range)
    }

    fn implied_extent(
        &self,
        index: &Name,
        bodies: &[&Expr],
        declared: Option<Use>,
    ) -> Checked<usize> {
        let (name, mut uses, mut unknown) = (&index.text, Vec::from_iter(declared), None);
        for body in bodies {
            self.find_uses(name, body, &mut uses, &mut unknown)?;
        }
        let Some(first) = uses.first() else {
            let message =
                format!("`{name}` subscripts no array on its own, so its range is unknown");
            let unranged = SpannedError::new(index.span.clone(), message)
                .help(format!("state it: `{name} in 0..n`"));
            return Err(unknown.unwrap_or(unranged));
        };
        match uses.iter().find(|other| other.extent != first.extent) {
            None => Ok(first.extent),
            Some(other) => {
                let message = format!(
                    "shapes disagree: `{name}` runs over {} values of `{}` here, and over {} of `{}`",
                    other.extent, other.array, first.extent, first.array
                );
                let help = format!(
                    "check the shapes and the order of the subscripts, or state the range: `{name} in 0..n`"
                );
                Err(SpannedError::new(other.span.clone(), message).help(help))
            }
        }
    }

    /// An unknown array is no mistake yet, since a recurrence reads the one that it defines.
    fn find_uses<'e>(
        &self,
        index: &str,
        expr: &'e Expr,
        uses: &mut Vec<Use<'e>>,
        unknown: &mut Option<SpannedError>,
    ) -> Checked<()> {
        if let Kind::Element(array) = &expr.kind {
            let mut bare = expr.operands.iter().enumerate();
            let is_index =
                |subscript: &Expr| subscript.as_name().is_some_and(|name| name.text == index);
            match self.known(array, expr) {
                Ok(known) => uses.extend(bare.filter(|(_, subscript)| is_index(subscript)).map(
                    |(axis, subscript)| Use {
                        array: &array.text,
                        extent: known.shape[axis],
                        span: subscript.span.clone(),
                    },
                )),
                Err(mistake) if self.arrays.contains_key(&array.text) => return Err(mistake),
                Err(mistake) if bare.any(|(_, subscript)| is_index(subscript)) => {
                    unknown.get_or_insert(mistake);
                }
                Err(_) => {}
            }
        }
        let hidden = expr
            .bound_indices()
            .iter()
            .any(|inner| inner.name.text == index);
        expr.operands
            .iter()
            .skip(hidden.into())
            .try_for_each(|operand| self.find_uses(index, operand, uses, unknown))
    }

    fn known(&self, name: &Name, expr: &Expr) -> Checked<&Known> {
        let Some(known) = self.arrays.get(&name.text) else {
            return Err(self.unknown("array", name, self.arrays.keys().map(String::as_str)));
        };
        require_rank(name, known.shape.len(), expr.operands.len()).map(|()| known)
    }

    fn element(&self, name: &Name, expr: &Expr, subscripts: Vec<Node>) -> Checked<Typed> {
        let known = self.known(name, expr)?;
        let node = Node::element(
            Access {
                array: known.id,
                span: expr.span.clone(),
            },
            subscripts,
        );
        Ok(Typed::new(node, known.domain).stored_as(known.element))
    }

    fn unknown<'k>(
        &self,
        what: &str,
        name: &Name,
        known: impl Iterator<Item = &'k str>,
    ) -> SpannedError {
        if self.outputs.iter().any(|output| output.name == name.text) {
            return SpannedError::new(
                name.span.clone(),
                format!("`{}` is read before it is defined", name.text),
            );
        }
        SpannedError::unknown(name.span.clone(), what, &name.text, known)
    }

    pub(super) fn lower(&mut self, expr: &Expr) -> Checked<Typed> {
        if let Some(epsilon) = self.epsilon(expr) {
            return Ok(Typed::number(Number::Float(epsilon)));
        }
        let truth = |value| Typed::binary(Binary::NotEqual, value, whole(0));
        let mut operand = |at: usize| self.lower(&expr.operands[at]);
        Ok(match &expr.kind {
            Kind::Number(value) => Typed::number(*value),
            Kind::Binary(Binary::Power) => caret(expr, operand(0)?, operand(1)?)?,
            Kind::Binary(op) => Typed::binary(*op, operand(0)?, operand(1)?),
            Kind::Negate => Typed::unary(Unary::Negate, operand(0)?),
            Kind::Not => Typed::binary(Binary::Equal, operand(0)?, whole(0)),
            Kind::And => Typed::choice(operand(0)?, truth(operand(1)?), whole(0)),
            Kind::Or => Typed::choice(operand(0)?, whole(1), truth(operand(1)?)),
            Kind::Choice => Typed::choice(operand(0)?, operand(1)?, operand(2)?),
            Kind::Element(name) => {
                let subscripts = (0..expr.operands.len())
                    .map(|at| Ok(operand(at)?.real()))
                    .collect::<Checked<_>>()?;
                self.element(name, expr, subscripts)?
            }
            Kind::Call(function) => call(
                function,
                (0..expr.operands.len())
                    .map(operand)
                    .collect::<Checked<_>>()?,
            )?,
            Kind::Name(name) => self.name(name, expr)?,
            Kind::Reduce(op, _) => self.reduce(*op, expr, |this| this.lower(&expr.operands[0]))?,
            Kind::Mean(_) => {
                let as_real = |this: &mut Self| {
                    Ok(Typed::new(
                        this.lower(&expr.operands[0])?.real(),
                        Domain::Real,
                    ))
                };
                let total = self.reduce(Reduction::Sum, expr, as_real)?;
                Typed::binary(
                    Binary::Divide,
                    total,
                    self.reduce(Reduction::Sum, expr, |_| Ok(whole(1)))?,
                )
            }
            Kind::Position(op, _) => self.position(*op, expr)?,
            Kind::Sort(order, index) => self.sort(*order, index, expr)?,
        })
    }

    /// `epsilon(x)` is the gap above 1 in the type of the input or output `x`.
    fn epsilon(&self, expr: &Expr) -> Option<f64> {
        let (Kind::Call(function), [array]) = (&expr.kind, expr.operands.as_slice()) else {
            return None;
        };
        let name = &array.as_name().filter(|_| function.text == "epsilon")?.text;
        let output = self
            .outputs
            .iter()
            .find(|output| output.name == *name)
            .map(|output| output.element);
        let element = output.or(self.arrays.get(name).map(|known| known.element))?;
        Some(
            element
                .fraction_bits()
                .map_or(0.0, |bits| 0.5f64.powi(bits as i32)),
        )
    }

    fn name(&self, name: &Name, expr: &Expr) -> Checked<Typed> {
        if let Some((_, index)) = self.scope.iter().rfind(|(index, _)| *index == name.text) {
            Ok(Typed::new(Node::Index(*index), Domain::Whole))
        } else if let Some(&size) = self.sizes.get(&name.text) {
            Ok(whole(size.into()))
        } else if self.arrays.contains_key(&name.text) {
            self.element(name, expr, Vec::new())
        } else if let Some((_, value)) = CONSTANTS
            .iter()
            .find(|(constant, _)| *constant == name.text)
        {
            Ok(Typed::number(Number::Float(*value)))
        } else {
            let known = self
                .scope
                .iter()
                .map(|(index, _)| index)
                .chain(self.sizes.keys())
                .chain(self.arrays.keys());
            Err(self.unknown(
                "name",
                name,
                known
                    .map(String::as_str)
                    .filter(|name| !name.is_empty())
                    .chain(CONSTANTS.map(|(constant, _)| constant)),
            ))
        }
    }

    /// Reduces `term` over the indices of `reduction`, whose own operand implies their ranges.
    fn reduce(
        &mut self,
        op: Reduction,
        reduction: &Expr,
        term: impl FnOnce(&mut Self) -> Checked<Typed>,
    ) -> Checked<Typed> {
        let outer_scope = self.scope.len();
        let indices = reduction.bound_indices().iter();
        let ranges = indices
            .map(|index| self.introduce(index, &[&reduction.operands[0]], None))
            .collect::<Checked<Vec<_>>>()?;
        let term = term(self)?;
        // The extreme of no integers is the end of their own type, not of 64 bits.
        let end = term
            .width
            .map(ElementType::whole_range)
            .and_then(|range| match op {
                Reduction::Max => Some((Binary::Max, *range.start())),
                Reduction::Min => Some((Binary::Min, *range.end())),
                _ => None,
            });
        let (domain, op) = (term.domain, term.domain.reduction(op));
        let node = self.scope.drain(outer_scope..).zip(ranges).rfold(
            term.lanes(domain),
            |body, ((_, index), range)| {
                Node::reduce(Reduce {
                    op,
                    index,
                    range,
                    body,
                    span: reduction.span.clone(),
                })
            },
        );
        Ok(end
            .into_iter()
            .fold(Typed::new(node, domain), |reduced, (op, end)| {
                Typed::binary(op, reduced, whole(end))
            }))
    }

    /// The least index at which the value equals its extreme.
    fn position(&mut self, op: Reduction, expr: &Expr) -> Checked<Typed> {
        let (mut index, mut value) = (0, whole(0));
        let extreme = self.reduce(op, expr, |this| {
            (index, value) = (this.innermost(), this.lower(&expr.operands[0])?);
            Ok(value.clone())
        })?;
        self.reduce(Reduction::Min, expr, |this| {
            let (domain, own) = (value.domain, this.innermost());
            let value = Typed::new(value.lanes(domain).substituted(index, own), domain);
            let [here, nowhere] = [Node::Index(own), Node::Constant(f64::INFINITY)];
            let found = Typed::binary(Binary::Equal, value, extreme).real();
            Ok(Typed::new(
                Node::choice(found, here, nowhere),
                Domain::Whole,
            ))
        })
    }

    fn innermost(&self) -> IndexId {
        self.scope[self.scope.len() - 1].1
    }

    fn sort(&mut self, order: Order, index: &Index, expr: &Expr) -> Checked<Typed> {
        self.introduce(index, &[&expr.operands[0]], None)?;
        let (along, value) = (self.innermost(), self.lower(&expr.operands[0])?);
        self.scope.pop();
        let (domain, value) = (value.domain, value.clone().lanes(value.domain));
        let rows: Vec<_> = value
            .free_indices()
            .into_iter()
            .filter(|&free| free != along)
            .collect();
        let indices = [&rows[..], &[along]].concat();
        let shape = self
            .plan
            .shape(&indices)
            .filter(|_| !value.recurs())
            .ok_or_else(|| {
                SpannedError::new(
                    expr.span.clone(),
                    "a sort takes fixed ranges, and arrays that are already defined",
                )
                .help("give the values an array of their own first")
            })?;
        require_room(
            &Name {
                text: "this sort".into(),
                span: expr.span.clone(),
            },
            &shape,
        )?;
        let array = self.plan.sort(domain.element(), indices, value, order);

        let first = |index| Node::Constant(self.plan.first_value(index) as f64);
        let mut subscripts: Vec<_> = rows
            .iter()
            .map(|&row| Node::binary(Binary::Subtract, Node::Index(row), first(row)))
            .collect();
        let start = first(along);
        subscripts.push(self.lower(&expr.operands[1])?.real());
        let taken = Node::element(
            Access {
                array,
                span: expr.span.clone(),
            },
            subscripts,
        );
        Ok(match order.positions {
            true => Typed::new(Node::binary(Binary::Add, taken, start), Domain::Whole),
            false => Typed::new(taken, domain),
        })
    }
}

pub fn require_rank(array: &Name, rank: usize, subscripts: usize) -> Checked<()> {
    if rank == subscripts {
        return Ok(());
    }
    let takes = match rank {
        0 => "no subscripts".into(),
        1 => "1 subscript".into(),
        _ => format!("{rank} subscripts"),
    };
    Err(SpannedError::new(
        array.span.clone(),
        format!("`{}` takes {takes}, not {subscripts}", array.text),
    )
    .help("give one subscript for each entry of its shape"))
}
