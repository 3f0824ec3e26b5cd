//! Works out the sizes of one case, which may name earlier sizes and the GPU's properties.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use crate::document::SpannedError;
use crate::formula::{Sizes, evaluate_size};
use crate::spec::device::DeviceProperties;
use crate::spec::quantity::ParsedQuantity;

/// The sizes of a case that have been worked out so far.
#[derive(Clone)]
pub struct CaseSizes {
    pub values: Sizes,
    /// Each size as the case's label shows it.
    pub shown: IndexMap<String, String>,
    /// Whether anything that has been evaluated depends on the GPU.
    pub names_device: bool,
    /// All that a quantity may name: the GPU's properties and the sizes.
    known: Sizes,
    /// The names of the GPU's properties, and of the sizes that depend on them.
    device_dependent: BTreeSet<String>,
}

/// The value of a size, or of an extent of a launch.
pub struct EvaluatedSize {
    pub value: u64,
    /// The value as text, or its formula if it depends on the GPU. That way a label means the same
    /// on every machine.
    pub shown: String,
    depends_on_device: bool,
}

impl CaseSizes {
    /// No sizes yet, on this GPU.
    pub fn new(device: &DeviceProperties) -> Self {
        let known = device.by_name();
        Self {
            values: Sizes::new(),
            shown: IndexMap::new(),
            names_device: false,
            device_dependent: known.keys().cloned().collect(),
            known,
        }
    }

    /// Evaluates `quantity`, and notes whether it depends on the GPU.
    pub fn evaluate(&mut self, quantity: &ParsedQuantity) -> Result<EvaluatedSize, SpannedError> {
        let value = evaluate_size(&quantity.expr, &self.known)?;

        let mut names = quantity.expr.names().into_iter();
        let depends_on_device = names.any(|name| self.device_dependent.contains(name));
        self.names_device |= depends_on_device;

        let shown = if depends_on_device {
            quantity.text.clone()
        } else {
            value.to_string()
        };
        Ok(EvaluatedSize {
            value,
            shown,
            depends_on_device,
        })
    }

    /// Adds the size `name = quantity`, and returns its value.
    pub fn add(&mut self, name: &str, quantity: &ParsedQuantity) -> Result<u64, SpannedError> {
        let size = self.evaluate(quantity)?;
        if size.depends_on_device {
            self.device_dependent.insert(name.into());
        } else {
            // A size may take the name of one of the GPU's properties.
            self.device_dependent.remove(name);
        }

        // In a label, spaces separate the sizes.
        self.shown.insert(name.into(), size.shown.replace(' ', ""));
        self.values.insert(name.into(), size.value);
        self.known.insert(name.into(), size.value);
        Ok(size.value)
    }
}
