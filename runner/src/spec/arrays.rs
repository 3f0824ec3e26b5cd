//! The type and shape of each of a spec's arrays. One that is both an input and an output is changed in place.

use toml::Spanned;

use super::raw::{Quantity, Spec, Stated};
use crate::array::ElementType;
use crate::document::SpannedError;

impl Spec {
    pub fn array_names(&self) -> impl Iterator<Item = &str> {
        let outputs = self
            .outputs
            .get_ref()
            .keys()
            .filter(|name| !self.inputs.contains_key(*name));
        self.inputs
            .keys()
            .chain(outputs)
            .map(|name| name.get_ref().as_str())
    }

    pub fn array(&self, name: &str) -> Option<(Stated, &[Spanned<Quantity>])> {
        let input = self
            .inputs
            .get(name)
            .map(|input| (&input.element, &input.shape));
        let (element, shape) = input.or(self
            .outputs
            .get_ref()
            .get(name)
            .map(|output| (&output.element, &output.shape)))?;
        Some((
            element.unwrap_or(Stated::Fixed(ElementType::default())),
            shape.as_deref().unwrap_or_default(),
        ))
    }

    pub fn described(&self, name: &str) -> Option<String> {
        let (stated, shape) = self.array(name)?;
        let extents: Vec<_> = shape.iter().map(ToString::to_string).collect();
        Some(if shape.is_empty() {
            stated.name().into()
        } else {
            format!("{}[{}]", stated.name(), extents.join(", "))
        })
    }

    pub fn types_of(&self, stated: Stated) -> Vec<ElementType> {
        match stated {
            Stated::Fixed(element) => vec![element],
            Stated::Generic => self
                .types
                .iter()
                .map(|element| *element.get_ref())
                .collect(),
        }
    }

    pub fn holds_integers(&self, name: &str) -> bool {
        self.array(name).is_some_and(|(stated, _)| {
            self.types_of(stated)
                .iter()
                .all(|element| element.is_integer())
        })
    }

    /// Beside real outputs, [tolerance] is for those, and positions or counts stay exact.
    pub fn shares_tolerance(&self, name: &str) -> bool {
        let outputs = self.outputs.get_ref();
        let only_integers = outputs
            .keys()
            .all(|output| self.holds_integers(output.get_ref()));
        outputs[name].tolerance.is_none() && (only_integers || !self.holds_integers(name))
    }

    pub fn check_arrays(&self) -> Result<(), SpannedError> {
        let outputs = self.outputs.get_ref();
        if outputs.is_empty() {
            return Err(SpannedError::new(
                self.outputs.span(),
                "a task needs at least one output",
            ));
        }
        for (name, output) in outputs {
            let restated =
                output.shape.is_some() || output.element.is_some() || output.initial.is_some();
            if self.inputs.contains_key(name) && restated {
                let message = format!(
                    "`{name}` is changed in place, so it has the input's shape, type and values"
                );
                return Err(SpannedError::new(name.span(), message)
                    .help(format!("write `{name} = {{}}`, or rename it")));
            }
            if !self.inputs.contains_key(name) && output.shape.is_none() {
                return Err(
                    SpannedError::new(name.span(), format!("`{name}` needs a `shape`"))
                        .help("one number has `[]`"),
                );
            }
        }
        if let Some((_, twice)) = self
            .types
            .iter()
            .enumerate()
            .find(|(at, each)| self.types[..*at].contains(each))
        {
            return Err(SpannedError::new(twice.span(), "this type is listed twice"));
        }
        let is_generic = |name: &&Spanned<String>| {
            matches!(self.array(name.get_ref()), Some((Stated::Generic, _)))
        };
        match (
            self.inputs.keys().chain(outputs.keys()).find(is_generic),
            self.types.first(),
        ) {
            (Some(name), None) => Err(SpannedError::new(
                name.span(),
                format!("`{name}` has the type `T`, and no types are listed"),
            )
            .help("list them at the top of the spec: `types = [\"f32\", \"f64\"]`")),
            (None, Some(first)) => Err(SpannedError::new(
                first.span(),
                "no array takes these types",
            )
            .help("give one the key `type = \"T\"`")),
            _ => Ok(()),
        }
    }
}
