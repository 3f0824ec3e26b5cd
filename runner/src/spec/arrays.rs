//! The type and shape of each of a spec's arrays. One that is both an input and an output is
//! changed in place.

use std::fmt;

use indexmap::IndexMap;

use super::keys;
use super::located::Located;
use super::names::mentions;
use super::quantity::Quantity;
use super::stated_type::StatedType;
use crate::array::ElementType;
use crate::document::SpannedError;

/// An input or an output as the spec states it, before any size is known.
#[derive(Clone, Copy)]
pub struct StatedArray<'a> {
    pub name: &'a Located<String>,
    pub element: StatedType,
    /// This is empty for a single number.
    pub shape: &'a [Located<Quantity>],
}

/// Shows the type and the shape, as in `f32[rows, cols]`.
impl fmt::Display for StatedArray<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.element.name())?;
        if self.shape.is_empty() {
            return Ok(());
        }
        let extents: Vec<String> = self.shape.iter().map(ToString::to_string).collect();
        write!(f, "[{}]", extents.join(", "))
    }
}

/// All of a spec's arrays.
pub struct StatedArrays<'a> {
    spec: &'a keys::Spec,
    /// The inputs, and then the outputs that are no inputs.
    by_name: IndexMap<&'a str, StatedArray<'a>>,
}

impl<'a> StatedArrays<'a> {
    /// Collects the arrays of `spec`, and checks its outputs and its `types`.
    pub fn of(spec: &'a keys::Spec) -> Result<Self, SpannedError> {
        check_outputs(spec)?;
        check_types_are_distinct(&spec.types)?;

        let mut arrays = Self {
            spec,
            by_name: IndexMap::new(),
        };
        for (name, input) in &spec.inputs {
            arrays.add(name, input.element, input.shape.as_deref());
        }
        for (name, output) in spec.outputs.iter() {
            arrays.add(name, output.element, output.shape.as_deref());
        }
        arrays.check_generic_type()?;
        arrays.check_lengths()?;
        Ok(arrays)
    }

    /// The array called `name`, if there is one.
    pub fn get(&self, name: &str) -> Option<StatedArray<'a>> {
        self.by_name.get(name).copied()
    }

    /// The array of a key of `[inputs]` or `[outputs]`.
    pub fn of_key(&self, name: &Located<String>) -> StatedArray<'a> {
        self.by_name[name.as_str()]
    }

    /// The inputs, and then the outputs that are no inputs.
    pub fn iter(&self) -> impl Iterator<Item = StatedArray<'a>> {
        self.by_name.values().copied()
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.by_name.keys().copied()
    }

    /// Every type that the elements of `array` have in some case.
    pub fn element_types(&self, array: StatedArray) -> Vec<ElementType> {
        match array.element {
            StatedType::Fixed(element) => vec![element],
            StatedType::Generic => self.spec.types.iter().map(|each| each.value).collect(),
        }
    }

    /// Whether the output called `name` holds integers in every case.
    pub fn holds_integers(&self, name: &Located<String>) -> bool {
        let types = self.element_types(self.of_key(name));
        types.into_iter().all(ElementType::is_integer)
    }

    /// Whether the spec's `[tolerance]` applies to the output called `name`.
    ///
    /// Beside floating-point outputs it is for those, so that positions and counts stay exact.
    /// So does the length of another output.
    pub fn shares_tolerance(&self, name: &Located<String>) -> bool {
        let outputs = &self.spec.outputs;
        let number = outputs.get_index_of(name);
        let mut lengths = outputs.values().map(|it| self.spec.length_output(it));
        if outputs[name].tolerance.is_some() || lengths.any(|length| length == number) {
            return false;
        }
        !self.holds_integers(name) || outputs.keys().all(|output| self.holds_integers(output))
    }

    /// Whether a signature may leave out the input called `name`. An input that is drawn, and that
    /// no other is made from, has surely been forgotten there.
    pub fn may_be_hidden(&self, name: &str) -> bool {
        let spec = self.spec;
        let Some(input) = spec.inputs.get(name) else {
            return false;
        };
        let is_drawn = input.has_values() && input.formula.is_none() && input.file.is_none();
        let of_generator = spec.generator.iter().map(|generator| &generator.signature);
        let mut makers = spec.input_formulas().chain(of_generator);
        let is_ingredient = makers.any(|text| mentions(text, name));
        !spec.outputs.contains_key(name) && (is_ingredient || !is_drawn)
    }

    /// Adds an array, unless an input has its name already.
    fn add(
        &mut self,
        name: &'a Located<String>,
        element: Option<StatedType>,
        shape: Option<&'a [Located<Quantity>]>,
    ) {
        self.by_name.entry(name).or_insert(StatedArray {
            name,
            element: element.unwrap_or_default(),
            shape: shape.unwrap_or(&[]),
        });
    }

    /// An output that is the length of another is one integer.
    fn check_lengths(&self) -> Result<(), SpannedError> {
        for length in self.spec.outputs.values().flat_map(|output| &output.length) {
            if let Some((name, _)) = self.spec.outputs.get_key_value(length.to_string().as_str())
                && !(self.holds_integers(name) && self.of_key(name).shape.is_empty())
            {
                let error =
                    length.error(format!("`{name}` is a length, so it must be one integer"));
                return Err(error.help("give it `shape = []` and `type = \"i32\"`"));
            }
        }
        Ok(())
    }

    /// Some array has the type `T` exactly if the spec lists `types`.
    fn check_generic_type(&self) -> Result<(), SpannedError> {
        let generic = self
            .iter()
            .find(|array| array.element == StatedType::Generic);
        match (generic, self.spec.types.first()) {
            (Some(StatedArray { name, .. }), None) => Err(name
                .error(format!(
                    "`{name}` has the type `T`, and no types are listed"
                ))
                .help("list them at the top of the spec: `types = [\"f32\", \"f64\"]`")),
            (None, Some(first_type)) => Err(first_type
                .error("no array takes these types")
                .help("give one the key `type = \"T\"`")),
            _ => Ok(()),
        }
    }
}

fn check_outputs(spec: &keys::Spec) -> Result<(), SpannedError> {
    if spec.outputs.is_empty() {
        return Err(spec.outputs.error("a task needs at least one output"));
    }
    for (name, output) in spec.outputs.iter() {
        let is_in_place = spec.inputs.contains_key(name);
        let describes_itself =
            output.shape.is_some() || output.element.is_some() || output.initial.is_some();

        if is_in_place && describes_itself {
            let message = format!(
                "`{name}` is changed in place, so it has the input's shape, type and values"
            );
            let help = format!("write `{name} = {{}}`, or rename it");
            return Err(name.error(message).help(help));
        }
        if !is_in_place && output.shape.is_none() {
            let message = format!("`{name}` needs a `shape`");
            return Err(name.error(message).help("one number has `[]`"));
        }
    }
    Ok(())
}

fn check_types_are_distinct(types: &[Located<ElementType>]) -> Result<(), SpannedError> {
    for (position, element) in types.iter().enumerate() {
        if types[..position].contains(element) {
            return Err(element.error("this type is listed twice"));
        }
    }
    Ok(())
}
