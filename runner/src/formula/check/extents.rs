//! Infers the range of an index from the arrays that it subscripts on its own.

use super::symbols::SymbolTable;
use crate::document::{Span, SpannedError};
use crate::formula::syntax::{Expr, ExprKind, Identifier};

/// A subscript that is just an index's name, and the extent of the axis that it subscripts.
pub struct AxisUse<'a> {
    pub array: &'a str,
    pub extent: usize,
    pub span: Span,
}

/// The extent of every axis that `index` subscripts on its own in `expressions`. They must agree.
///
/// `declared` is the axis of an output that the index subscripts on the left of its statement.
pub fn implied_extent<'a>(
    symbols: &SymbolTable,
    index: &Identifier,
    expressions: &[&'a Expr],
    declared: Option<AxisUse<'a>>,
) -> Result<usize, SpannedError> {
    let name = index.text.as_str();
    let mut search = AxisSearch {
        index: name,
        uses: declared.into_iter().collect(),
        unknown_array: None,
    };
    for expr in expressions {
        search.visit(symbols, expr)?;
    }

    let Some(first) = search.uses.first() else {
        return Err(search.unknown_array.unwrap_or_else(|| no_range(index)));
    };
    match search
        .uses
        .iter()
        .find(|other| other.extent != first.extent)
    {
        Some(other) => Err(shapes_disagree(name, first, other)),
        None => Ok(first.extent),
    }
}

/// Collects the uses of one index.
struct AxisSearch<'i, 'a> {
    index: &'i str,
    uses: Vec<AxisUse<'a>>,
    /// The error for the first unknown array that the index subscripts. That is no error yet, since
    /// a recurrence reads the array that it defines. It is the likely cause if no use is found.
    unknown_array: Option<SpannedError>,
}

impl<'a> AxisSearch<'_, 'a> {
    fn visit(&mut self, symbols: &SymbolTable, expr: &'a Expr) -> Result<(), SpannedError> {
        if let ExprKind::Element { array, subscripts } = &expr.kind {
            self.visit_element(symbols, array, subscripts)?;
        }

        let mut operands = expr.kind.operands();
        if expr.kind.binds(self.index) {
            // In this reduction's term, the name means the reduction's own index.
            operands.remove(0);
        }
        for operand in operands {
            self.visit(symbols, operand)?;
        }
        Ok(())
    }

    fn visit_element(
        &mut self,
        symbols: &SymbolTable,
        array: &'a Identifier,
        subscripts: &[Expr],
    ) -> Result<(), SpannedError> {
        let index = self.index;
        let is_index =
            |subscript: &Expr| subscript.as_name().is_some_and(|name| name.text == index);

        let shape = match symbols.array(array, subscripts.len()) {
            Ok(symbol) => &symbol.shape,
            Err(error) if symbols.arrays.contains_key(&array.text) => return Err(error),
            Err(error) => {
                if subscripts.iter().any(is_index) {
                    self.unknown_array.get_or_insert(error);
                }
                return Ok(());
            }
        };
        for (subscript, &extent) in subscripts.iter().zip(shape) {
            if is_index(subscript) {
                self.uses.push(AxisUse {
                    array: &array.text,
                    extent,
                    span: subscript.span.clone(),
                });
            }
        }
        Ok(())
    }
}

fn no_range(index: &Identifier) -> SpannedError {
    let name = &index.text;
    let message = format!("`{name}` subscripts no array on its own, so its range is unknown");
    SpannedError::new(index.span.clone(), message).help(format!("state it: `{name} in 0..n`"))
}

fn shapes_disagree(index: &str, first: &AxisUse, other: &AxisUse) -> SpannedError {
    let message = format!(
        "shapes disagree: `{index}` runs over {} values of `{}` here, and over {} of `{}`",
        other.extent, other.array, first.extent, first.array
    );
    let help = format!(
        "check the shapes and the order of the subscripts, or state the range: `{index} in 0..n`"
    );
    SpannedError::new(other.span.clone(), message).help(help)
}
