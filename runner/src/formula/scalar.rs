//! A formula that gives one number from a few others, such as the points that a time earns.

use super::check::evaluate_with_variables;
use super::shape::Sizes;
use super::syntax::Expr;
use crate::document::{Span, SpannedError};

/// An expression of sizes and of floating-point variables, whose names have been checked.
#[derive(Clone, Debug)]
pub struct ScalarFormula<const VARIABLES: usize> {
    expr: Expr,
    text: String,
    sizes: Sizes,
    variables: [&'static str; VARIABLES],
}

impl<const VARIABLES: usize> ScalarFormula<VARIABLES> {
    /// Checks that `expr`, which is written as `text`, names only `sizes` and `variables`.
    pub fn new(
        expr: Expr,
        text: &str,
        sizes: &Sizes,
        variables: [&'static str; VARIABLES],
    ) -> Result<Self, SpannedError> {
        let formula = Self {
            expr,
            text: Vec::from_iter(text.split_whitespace()).join(" "),
            sizes: sizes.clone(),
            variables,
        };
        // Both branches of a condition are checked, so any values will do.
        formula.evaluate([1.0; VARIABLES])?;
        Ok(formula)
    }

    /// The formula as it was written, on one line.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where the formula is written.
    pub fn span(&self) -> Span {
        self.expr.span.clone()
    }

    /// Whether the formula uses the variable called `name`.
    pub fn names(&self, name: &str) -> bool {
        self.expr.names().contains(&name)
    }

    /// Every number that is written in the formula.
    pub fn numbers(&self) -> Vec<f64> {
        self.expr.numbers()
    }

    /// The formula's value where the variables have these `values`. It is NaN if there is none.
    pub fn value(&self, values: [f64; VARIABLES]) -> f64 {
        self.evaluate(values).unwrap_or_else(|error| {
            tracing::debug!("`{}` fails at {values:?}: {}", self.text, error.message);
            f64::NAN
        })
    }

    fn evaluate(&self, values: [f64; VARIABLES]) -> Result<f64, SpannedError> {
        let variables: Vec<_> = self.variables.into_iter().zip(values).collect();
        Ok(evaluate_with_variables(&self.expr, &self.sizes, &variables)?.to_f64())
    }
}
