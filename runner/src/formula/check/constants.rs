//! Evaluates the expressions that name only sizes, such as the extents of a shape.

use super::lower::Lowering;
use super::symbols::SymbolTable;
use crate::array::Number;
use crate::document::SpannedError;
use crate::formula::ops::exact_integer;
use crate::formula::plan::Plan;
use crate::formula::shape::Sizes;
use crate::formula::syntax::Expr;

/// The value of an expression that names only sizes.
pub fn evaluate_constant(expr: &Expr, sizes: &Sizes) -> Result<Number, SpannedError> {
    let mut symbols = SymbolTable::new(sizes, &[], &[]);
    number_of(expr, Lowering::new(&mut symbols, &mut Plan::new(&[])))
}

/// The value of an expression that names only sizes and these floating-point `variables`, as it
/// comes out in decimal arithmetic.
pub fn evaluate_with_variables(
    expr: &Expr,
    sizes: &Sizes,
    variables: &[(&str, f64)],
) -> Result<Number, SpannedError> {
    let mut symbols = SymbolTable::new(sizes, &[], &[]);
    symbols.variables = variables;
    let mut plan = Plan::new(&[]);
    number_of(expr, Lowering::new(&mut symbols, &mut plan).in_decimals())
}

fn number_of(expr: &Expr, mut lowering: Lowering) -> Result<Number, SpannedError> {
    let value = lowering.lower(expr)?;
    value.as_number().ok_or_else(|| {
        let message = "only numbers, sizes and functions of them can stand here";
        SpannedError::new(expr.span.clone(), message)
    })
}

/// The value of an expression that names only sizes, which must be a whole number from 0 to 2^53.
pub fn evaluate_size(expr: &Expr, sizes: &Sizes) -> Result<u64, SpannedError> {
    let value = evaluate_constant(expr, sizes)?.to_f64();
    if let Some(size @ 0..) = exact_integer(value) {
        return Ok(size as u64);
    }

    let message = format!("this is {value:?}, not a whole number from 0 to 2^53");
    let error = SpannedError::new(expr.span.clone(), message);
    if value.fract() > 0.0 {
        return Err(error.help("`a // b` divides and rounds down"));
    }
    Err(error)
}
