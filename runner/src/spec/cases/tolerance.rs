//! The tolerance that applies to each output.

use crate::document::{Document, SpannedError};
use crate::formula::{Sizes, evaluate_constant};
use crate::spec::arrays::StatedArrays;
use crate::spec::keys;
use crate::spec::located::Located;
use crate::spec::quantity::ParsedQuantity;

/// An output's tolerance. The two bounds of an element may differ from element to element.
pub struct ParsedTolerance {
    pub absolute: ParsedQuantity,
    pub relative: ParsedQuantity,
    /// Whether either of those two is stated.
    pub bounds_elements: bool,
    pub mismatches: Option<ParsedQuantity>,
    pub norm: Option<ParsedQuantity>,
}

/// How an answer is compared with the expected values, beside the bounds of each element.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Comparison {
    /// Whether the rows may come in any order.
    pub has_any_order: bool,
    /// The number of elements, or of rows in any order, that may miss.
    pub mismatches: usize,
    /// A bound on the Euclidean norm of the error, over that of the expected values.
    pub norm: Option<f64>,
    /// Whether that is the only bound, so that no element is wrong by itself.
    pub is_by_norm_alone: bool,
}

impl ParsedTolerance {
    /// The tolerance of the output called `name`: its own, or else the spec's if that applies. With
    /// neither it must be exact, which is refused for floating-point values that `are_compared`.
    pub fn of_output(
        name: &Located<String>,
        are_compared: bool,
        spec: &keys::Spec,
        arrays: &StatedArrays,
        document: &Document,
    ) -> Result<Self, SpannedError> {
        let is_shared = arrays.shares_tolerance(name);
        let stated = if is_shared {
            &spec.tolerance
        } else {
            &spec.outputs[name].tolerance
        };
        if stated.is_none() && are_compared && !arrays.holds_integers(name) {
            let message = format!("`{name}` holds floating-point numbers, and has no tolerance");
            let help = "add a [tolerance] table; an empty one asks for exact values";
            return Err(name.error(message).help(help));
        }

        let mut tolerance = Self {
            absolute: ParsedQuantity::integer(0),
            relative: ParsedQuantity::integer(0),
            bounds_elements: false,
            mismatches: None,
            norm: None,
        };
        let Some(stated) = stated else {
            return Ok(tolerance);
        };
        tolerance.bounds_elements = stated.absolute.is_some() || stated.relative.is_some();
        if let Some(absolute) = &stated.absolute {
            tolerance.absolute = absolute.parse(document)?;
        }
        if let Some(relative) = &stated.relative {
            tolerance.relative = relative.parse(document)?;
        }
        if let Some(norm) = &stated.norm {
            tolerance.norm = Some(norm.parse(document)?);
        }
        if let Some(mismatches) = &stated.mismatches {
            if stated.norm.is_some() && !tolerance.bounds_elements {
                let error = mismatches.error("with only a `norm`, no element can miss");
                return Err(error.help("add `absolute` or `relative`, or remove `mismatches`"));
            }
            // One number that may miss would not be judged at all.
            if !arrays.of_key(name).shape.is_empty() {
                tolerance.mismatches = Some(mismatches.parse(document)?);
            }
        }
        Ok(tolerance)
    }

    /// Every quantity that it has.
    pub fn bounds(&self) -> impl Iterator<Item = &ParsedQuantity> {
        let of_elements = [&self.absolute, &self.relative].into_iter();
        of_elements.chain(&self.mismatches).chain(&self.norm)
    }

    /// How an answer is compared at these sizes.
    pub fn comparison(
        &self,
        sizes: &Sizes,
        has_any_order: bool,
    ) -> Result<Comparison, SpannedError> {
        let value_of = |bound: &Option<ParsedQuantity>| match bound {
            Some(bound) => evaluate_constant(&bound.expr, sizes).map(|it| Some(it.to_f64())),
            None => Ok(None),
        };
        Ok(Comparison {
            has_any_order,
            mismatches: value_of(&self.mismatches)?.unwrap_or(0.0) as usize,
            norm: value_of(&self.norm)?,
            is_by_norm_alone: self.norm.is_some() && !self.bounds_elements,
        })
    }

    /// Refuses a bound that names only sizes, and is negative or not finite at these.
    ///
    /// Any other bound is no constant. The planner reports its errors, and its values are checked
    /// when they have been computed.
    pub fn check_constant_bounds(&self, sizes: &Sizes) -> Result<(), SpannedError> {
        for bound in self.bounds() {
            if let Ok(value) = evaluate_constant(&bound.expr, sizes)
                && !(0.0..f64::INFINITY).contains(&value.to_f64())
            {
                return Err(bound.error("a tolerance must be finite and not negative"));
            }
        }
        Ok(())
    }
}
