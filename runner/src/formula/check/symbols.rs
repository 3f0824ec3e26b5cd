//! What each name in a formula stands for.

use std::f64::consts::PI;

use indexmap::IndexMap;

use super::typed::{Domain, Typed};
use crate::array::ElementType;
use crate::document::{Span, SpannedError};
use crate::formula::plan::{ArrayAccess, ArrayId, IndexId, Node};
use crate::formula::shape::{DeclaredArray, Sizes, element_count};
use crate::formula::syntax::Identifier;

const CONSTANTS: [(&str, f64); 2] = [("pi", PI), ("inf", f64::INFINITY)];

/// The sizes, arrays and indices that an expression may name.
pub struct SymbolTable<'a> {
    sizes: &'a Sizes,
    /// Floating-point numbers with names, which hide any size of the same name.
    pub variables: &'a [(&'a str, f64)],
    /// The outputs that the spec declares, whether or not the formula has defined them yet.
    outputs: &'a [DeclaredArray],
    /// The inputs, and the arrays that have been defined so far.
    pub arrays: IndexMap<String, ArraySymbol>,
    /// The indices around the expression in hand, with the innermost last.
    pub scope: Vec<ScopedIndex>,
}

/// The array that a name stands for.
#[derive(Clone)]
pub struct ArraySymbol {
    pub id: ArrayId,
    pub domain: Domain,
    pub element: ElementType,
    pub shape: Vec<usize>,
    /// The indices on the left of the statement that defined it. An input has no statement, and a
    /// recurrence has none until it is complete.
    pub left_side: Option<Vec<ScopedIndex>>,
}

#[derive(Clone)]
pub struct ScopedIndex {
    /// This is empty for an axis of a scatter's target that no statement has named.
    pub name: String,
    pub id: IndexId,
}

impl ArraySymbol {
    /// Whether a statement has defined it.
    pub fn is_defined(&self) -> bool {
        self.left_side.is_some()
    }

    /// Its element at these subscripts, which the formula reads at `span`.
    pub fn element_at(&self, subscripts: Vec<Node>, span: Span) -> Typed {
        let access = ArrayAccess {
            array: self.id,
            span,
        };
        Typed::new(Node::element(access, subscripts), self.domain).stored_as(self.element)
    }
}

impl<'a> SymbolTable<'a> {
    pub fn new(sizes: &'a Sizes, inputs: &[DeclaredArray], outputs: &'a [DeclaredArray]) -> Self {
        let mut arrays = IndexMap::new();
        for (id, input) in inputs.iter().enumerate() {
            let symbol = ArraySymbol {
                id,
                domain: Domain::of(input.element),
                element: input.element,
                shape: input.shape.clone(),
                left_side: None,
            };
            arrays.insert(input.name.clone(), symbol);
        }
        Self {
            sizes,
            variables: &[],
            outputs,
            arrays,
            scope: Vec::new(),
        }
    }

    /// The spec's declaration of the output called `name`, if there is one.
    pub fn output(&self, name: &str) -> Option<&'a DeclaredArray> {
        self.outputs.iter().find(|output| output.name == name)
    }

    /// The innermost index called `name`, if one is in scope.
    pub fn index(&self, name: &str) -> Option<IndexId> {
        let index = self.scope.iter().rfind(|index| index.name == name)?;
        Some(index.id)
    }

    /// The indices in scope, from the outermost to the innermost.
    pub fn indices_in_scope(&self) -> Vec<IndexId> {
        self.scope.iter().map(|index| index.id).collect()
    }

    /// The array called `name`, which must take this many subscripts.
    pub fn array(
        &self,
        name: &Identifier,
        subscripts: usize,
    ) -> Result<&ArraySymbol, SpannedError> {
        let Some(array) = self.arrays.get(&name.text) else {
            return Err(self.unknown("array", name, self.arrays.keys().map(String::as_str)));
        };
        check_rank(name, array.shape.len(), subscripts)?;
        Ok(array)
    }

    /// The value of a name that stands alone: an index, a size, an array of one number, or a
    /// constant, tried in that order.
    pub fn value(&self, name: &Identifier) -> Result<Typed, SpannedError> {
        if let Some(index) = self.index(&name.text) {
            return Ok(Typed::new(Node::Index(index), Domain::Whole));
        }
        if let Some(&(_, value)) = self.variables.iter().find(|it| it.0 == name.text) {
            return Ok(Typed::float(value));
        }
        if let Some(&size) = self.sizes.get(&name.text) {
            return Ok(Typed::whole(size.into()));
        }
        if self.arrays.contains_key(&name.text) {
            let array = self.array(name, 0)?;
            return Ok(array.element_at(Vec::new(), name.span.clone()));
        }
        for (constant, value) in CONSTANTS {
            if constant == name.text {
                return Ok(Typed::float(value));
            }
        }
        Err(self.unknown("name", name, self.all_names()))
    }

    /// The element type of the output or other array called `name`, if there is one.
    pub fn element_type(&self, name: &str) -> Option<ElementType> {
        match self.output(name) {
            Some(output) => Some(output.element),
            None => Some(self.arrays.get(name)?.element),
        }
    }

    /// Whether `name` is a size, an array or an index in scope.
    pub fn is_known(&self, name: &str) -> bool {
        self.sizes.contains_key(name)
            || self.arrays.contains_key(name)
            || self.index(name).is_some()
    }

    /// Refuses `name` for a new array or index if a size or an array has it.
    pub fn check_unused(&self, name: &Identifier) -> Result<(), SpannedError> {
        let owner = if self.sizes.contains_key(&name.text) {
            "a size"
        } else if self.arrays.contains_key(&name.text) {
            "an array"
        } else {
            return Ok(());
        };
        let message = format!("`{}` already names {owner}", name.text);
        Err(SpannedError::new(name.span.clone(), message).help("choose another name"))
    }

    fn all_names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = Vec::new();
        names.extend(self.scope.iter().map(|index| index.name.as_str()));
        names.extend(self.variables.iter().map(|&(name, _)| name));
        names.extend(self.sizes.keys().map(String::as_str));
        names.extend(self.arrays.keys().map(String::as_str));
        names.extend(CONSTANTS.map(|(constant, _)| constant));
        names.retain(|name| !name.is_empty());
        names
    }

    fn unknown<'k>(
        &self,
        what: &str,
        name: &Identifier,
        known: impl IntoIterator<Item = &'k str>,
    ) -> SpannedError {
        if self.output(&name.text).is_some() {
            let message = format!("`{}` is read before it is defined", name.text);
            return SpannedError::new(name.span.clone(), message);
        }
        SpannedError::unknown(name.span.clone(), what, &name.text, known)
    }
}

/// Refuses any number of subscripts but `rank`, the number of the array's axes.
pub fn check_rank(array: &Identifier, rank: usize, subscripts: usize) -> Result<(), SpannedError> {
    if rank == subscripts {
        return Ok(());
    }
    let takes = match rank {
        0 => "no subscripts".into(),
        1 => "1 subscript".into(),
        _ => format!("{rank} subscripts"),
    };
    let message = format!("`{}` takes {takes}, not {subscripts}", array.text);
    let help = "give one subscript for each entry of its shape";
    Err(SpannedError::new(array.span.clone(), message).help(help))
}

/// Refuses a shape with too many elements, for the array that messages call `name`.
pub fn check_element_count(name: &str, span: &Span, shape: &[usize]) -> Result<(), SpannedError> {
    if element_count(shape).is_none() {
        let message = format!("`{name}` would take over 2^36 elements");
        return Err(SpannedError::new(span.clone(), message));
    }
    Ok(())
}
