//! Where each input of a case gets its values, and the order in which they are made.

use indexmap::IndexMap;

use super::distribution::{Distribution, ValueReader};
use crate::document::{Document, Span, SpannedError};
use crate::formula::{ArrayId, DeclaredArray, Plan, Planner, Sizes, parse_formula};
use crate::spec::data_files::DataFile;
use crate::spec::keys;
use crate::spec::located::Located;
use crate::spec::names::mentions;
use crate::spec::programs::{Meaning, StaffProgram};
use crate::spec::staff_files::{FileRole, StaffFileReader};

/// One input of a case, and where its values come from.
#[derive(Clone, Debug)]
pub struct CaseInput {
    pub array: DeclaredArray,
    pub values: InputValues,
    /// Whether no entry point takes it. A submission then never sees it, nor does a finding.
    pub is_hidden: bool,
}

/// Where the values of an input come from.
#[derive(Clone, Debug)]
pub enum InputValues {
    Drawn(Distribution),
    File(DataFile),
    Derived(Derivation),
    /// The task's generator makes them.
    Generated,
}

/// How an input is computed from others.
#[derive(Clone, Debug)]
pub struct Derivation {
    /// The formula as the spec wrote it.
    pub formula: String,
    /// The numbers of the inputs that the formula reads, which are the plan's inputs in that order.
    pub reads: Vec<usize>,
    pub plan: Plan,
    /// The array of the plan that is the input.
    pub result: ArrayId,
    /// Where the formula is in the spec.
    pub span: Span,
}

/// Works out the values of one case's inputs.
pub struct InputReader<'a> {
    /// Every input of the case.
    pub declared: &'a [DeclaredArray],
    pub sizes: &'a Sizes,
    pub document: &'a Document,
    pub files: &'a StaffFileReader<'a>,
    pub file_role: FileRole,
}

impl InputValues {
    /// The distribution, if the values are drawn from one.
    pub fn distribution(&self) -> Option<&Distribution> {
        match self {
            Self::Drawn(distribution) => Some(distribution),
            _ => None,
        }
    }
}

impl InputReader<'_> {
    /// The values that `stated`, whose key is `name`, gives the input with this number.
    pub fn values(
        &self,
        number: usize,
        name: &Located<String>,
        stated: &keys::Input,
    ) -> Result<InputValues, SpannedError> {
        let array = &self.declared[number];
        let reader = ValueReader {
            array,
            sizes: self.sizes,
            document: self.document,
        };
        if stated.value_key_count() == 1 {
            if let Some(path) = &stated.file {
                let file = self.files.read(path, self.file_role)?;
                return DataFile::new(file, array).map(InputValues::File);
            }
            if let Some(formula) = &stated.formula {
                return self.derivation(number, formula).map(InputValues::Derived);
            }
            if let Some(distribution) = reader.distribution(stated) {
                return distribution.map(InputValues::Drawn);
            }
        }
        let message = format!(
            "`{name}` needs one of `uniform`, `normal`, `integers`, `value`, `values`, `formula` \
             and `file`"
        );
        let help = "for example `uniform = [-1.0, 1.0]`; with none, a [generator] must fill it";
        Err(name.error(message).help(help))
    }

    fn derivation(
        &self,
        number: usize,
        text: &Located<String>,
    ) -> Result<Derivation, SpannedError> {
        let formula = parse_formula(text, &self.document.locator(text, text.span.clone()))?;
        let mut reads = Vec::from_iter(0..self.declared.len());
        reads.retain(|&other| other != number && mentions(text, &self.declared[other].name));
        let read = reads.iter().map(|&other| self.declared[other].clone());
        let read: Vec<DeclaredArray> = read.collect();

        let own = &self.declared[number..=number];
        let mut planner = Planner::new(self.sizes, &read, own);
        planner.add_formula(&formula)?;
        let name = &own[0].name;
        let Some(result) = planner.defined_array(name) else {
            let error = text.error(format!("this formula never defines `{name}`"));
            return Err(error.help(format!("put `{name}` on the left of `=`")));
        };
        Ok(Derivation {
            formula: text.trim().into(),
            reads,
            plan: planner.finish(),
            result,
            span: text.span.clone(),
        })
    }
}

/// The numbers of `inputs` in an order in which each comes after all that it is made from. `names`
/// are their keys in the spec.
pub fn making_order<T>(
    inputs: &[CaseInput],
    names: &IndexMap<Located<String>, T>,
    generator: Option<&StaffProgram>,
) -> Result<Vec<usize>, SpannedError> {
    let mut read_by_generator = Vec::from_iter(0..inputs.len());
    read_by_generator.retain(|&input| generator.is_some_and(|it| it.has(Meaning::Input(input))));
    let needs = |number: usize| match &inputs[number].values {
        InputValues::Derived(derivation) => derivation.reads.as_slice(),
        InputValues::Generated => read_by_generator.as_slice(),
        InputValues::Drawn(_) | InputValues::File(_) => &[],
    };

    let mut order = Vec::new();
    let mut waiting = Vec::from_iter(0..inputs.len());
    while let Some(&first) = waiting.first() {
        let is_ready = |&number: &usize| needs(number).iter().all(|need| order.contains(need));
        let Some(ready) = waiting.iter().position(is_ready) else {
            let name = names.keys().nth(first).expect("each input has a key");
            let message = format!("`{name}` is made from inputs that are made from each other");
            return Err(name
                .error(message)
                .help("draw one of them, or read it from a file"));
        };
        order.push(waiting.remove(ready));
    }
    Ok(order)
}
