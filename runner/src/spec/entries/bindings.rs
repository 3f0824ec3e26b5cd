//! Binds a signature's parameters to the spec's inputs, outputs and sizes, by their names.

use indexmap::IndexSet;

use super::entry_point::Binding;
use super::signature::{ParameterType, Signature, SignatureParameter};
use crate::array::ElementType;
use crate::document::{Span, SpannedError};
use crate::spec::arrays::{StatedArray, StatedArrays};
use crate::spec::keys;
use crate::spec::stated_type::StatedType;

/// Holds one signature to the spec.
pub struct Binder<'a> {
    pub spec: &'a keys::Spec,
    pub arrays: &'a StatedArrays<'a>,
    pub signature: &'a Signature,
    /// Where the whole signature is written.
    pub span: &'a Span,
}

impl Binder<'_> {
    /// What is passed for each parameter. Every array must be passed, or else be returned.
    pub fn bind_parameters(&self) -> Result<Vec<Binding>, SpannedError> {
        let mut bindings = Vec::new();
        for parameter in &self.signature.parameters {
            bindings.push(match self.arrays.get(&parameter.name) {
                Some(array) => self.bind_array(parameter, array)?,
                None => self.bind_size(parameter)?,
            });
        }
        self.check_all_arrays_are_passed()?;
        Ok(bindings)
    }

    /// The numbers of the outputs that are no parameter, and so are returned.
    pub fn returned_outputs(&self) -> Result<Vec<usize>, SpannedError> {
        let returns = self.signature.returns;
        // Only Python can return several values.
        let can_return_several = returns == ParameterType::Untyped;

        let mut returned = Vec::new();
        for (number, (name, output)) in self.spec.outputs.iter().enumerate() {
            if self.signature.has_parameter(name) {
                continue;
            }
            if !returned.is_empty() && !can_return_several {
                let error = name.error("a function can return only one output");
                return Err(error.help("take pointers, and make the other outputs parameters"));
            }
            if let Some(initial) = &output.initial {
                let error = initial.error("a returned output has no initial value");
                return Err(error.help("remove `initial`"));
            }
            check_type(returns, self.arrays.of_key(name), self.span)?;
            returned.push(number);
        }
        Ok(returned)
    }

    fn bind_array(
        &self,
        parameter: &SignatureParameter,
        array: StatedArray,
    ) -> Result<Binding, SpannedError> {
        check_type(parameter.kind, array, &parameter.span)?;

        let name = parameter.name.as_str();
        let input = self.spec.inputs.get_index_of(name);
        let output = self.spec.outputs.get_index_of(name);
        if output.is_some() {
            check_writable(parameter)?;
            return Ok(Binding::Array { input, output });
        }

        let takes_value = matches!(
            parameter.kind,
            ParameterType::Scalar(_) | ParameterType::Untyped
        );
        match input {
            Some(input) if takes_value && array.shape.is_empty() => Ok(Binding::Scalar { input }),
            _ => Ok(Binding::Array { input, output }),
        }
    }

    /// Binds a parameter that has no array's name.
    fn bind_size(&self, parameter: &SignatureParameter) -> Result<Binding, SpannedError> {
        let name = parameter.name.as_str();
        let span = parameter.span.clone();
        let element = match parameter.kind {
            ParameterType::Scalar(StatedType::Fixed(element)) if element.is_integer() => element,
            ParameterType::Untyped => ElementType::I64,
            _ => {
                return Err(SpannedError::unknown(
                    span,
                    "array",
                    name,
                    self.arrays.names(),
                ));
            }
        };

        let sizes = self.size_names();
        if !sizes.contains(name) {
            let known = sizes.into_iter().chain(self.arrays.names());
            return Err(SpannedError::unknown(span, "size or input", name, known));
        }
        let name = name.into();
        Ok(Binding::Size { name, element })
    }

    /// The names of the sizes that `[[cases]]` and `[bench]` give.
    fn size_names(&self) -> IndexSet<&str> {
        let of_cases = self.spec.cases.iter().flat_map(|case| case.sizes.keys());
        let all = of_cases.chain(self.spec.bench.sizes.keys());
        all.map(|name| name.as_str()).collect()
    }

    fn check_all_arrays_are_passed(&self) -> Result<(), SpannedError> {
        let mut needed: Vec<_> = self.spec.inputs.keys().collect();
        needed.retain(|name| !self.arrays.may_be_hidden(name));
        if self.signature.returns == ParameterType::Void {
            needed.extend(self.spec.outputs.keys());
        }
        for name in needed {
            if !self.signature.has_parameter(name) {
                let message = format!("this signature has no parameter named `{name}`");
                let help = "every array in the spec must reach the function";
                return Err(SpannedError::new(self.span.clone(), message).help(help));
            }
        }
        Ok(())
    }
}

/// Refuses a parameter through which the function could not write an output.
fn check_writable(parameter: &SignatureParameter) -> Result<(), SpannedError> {
    let name = &parameter.name;
    let message = match parameter.kind {
        ParameterType::Pointer {
            writable: false, ..
        } => format!("the output `{name}` cannot be written through `const`"),
        ParameterType::Vector(_) | ParameterType::Scalar(_) => {
            format!("the output `{name}` can only be returned, or passed as a pointer")
        }
        _ => return Ok(()),
    };
    Err(parameter.error(message))
}

/// Refuses the type `kind`, which is written at `span`, if it cannot carry `array`.
fn check_type(kind: ParameterType, array: StatedArray, span: &Span) -> Result<(), SpannedError> {
    let name = array.name;
    let error = |message: String| SpannedError::new(span.clone(), message);

    if matches!(kind, ParameterType::Scalar(_)) && !array.shape.is_empty() {
        let message = format!("`{name}` has a shape, but here it is one number");
        return Err(error(message));
    }
    if let Some(used) = kind.stated()
        && used != array.element
    {
        let held = array.element;
        let message = format!(
            "`{name}` holds {}, but here it is `{}`",
            held.name(),
            used.c_name()
        );
        let help = format!(
            "give `{name}` the key `type = \"{}\"`, or write `{}`",
            used.name(),
            held.c_name()
        );
        return Err(error(message).help(help));
    }
    if kind == ParameterType::Void {
        return Err(error("a parameter cannot be `void`".into()));
    }
    Ok(())
}
