//! The tolerance that applies to each output.

use crate::document::{Document, SpannedError};
use crate::formula::{Sizes, evaluate_constant};
use crate::spec::arrays::StatedArrays;
use crate::spec::keys;
use crate::spec::located::Located;
use crate::spec::quantity::ParsedQuantity;

/// The two bounds of an output's tolerance. Each may differ from element to element.
pub struct ParsedTolerance {
    pub absolute: ParsedQuantity,
    pub relative: ParsedQuantity,
}

impl ParsedTolerance {
    /// The tolerance of the output called `name`: its own, or else the spec's if that applies. Only
    /// integers may have neither, and must then be exact.
    pub fn of_output(
        name: &Located<String>,
        spec: &keys::Spec,
        arrays: &StatedArrays,
        document: &Document,
    ) -> Result<Self, SpannedError> {
        let stated = if arrays.shares_tolerance(name) {
            &spec.tolerance
        } else {
            &spec.outputs[name].tolerance
        };
        if stated.is_none() && !arrays.holds_integers(name) {
            let message = format!("`{name}` holds floating-point numbers, and has no tolerance");
            let help = "add a [tolerance] table; an empty one asks for exact values";
            return Err(name.error(message).help(help));
        }

        let mut tolerance = Self {
            absolute: ParsedQuantity::integer(0),
            relative: ParsedQuantity::integer(0),
        };
        let Some(stated) = stated else {
            return Ok(tolerance);
        };
        if let Some(absolute) = &stated.absolute {
            tolerance.absolute = absolute.parse(document)?;
        }
        if let Some(relative) = &stated.relative {
            tolerance.relative = relative.parse(document)?;
        }
        Ok(tolerance)
    }

    pub fn bounds(&self) -> [&ParsedQuantity; 2] {
        [&self.absolute, &self.relative]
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
