//! Binds each signature's parameters to the spec's inputs, outputs and sizes.

use std::path::Path;

use serde::Serialize;

use super::signature::{self, Integer, Parameter, Signature, Type};
use super::{plain_name, raw};
use crate::array::Element;
use crate::document::{Document, Mistake, Span};

#[derive(Clone, Debug)]
pub struct Entry {
    pub file: String,
    pub language: Language,
    pub form: Form,
    pub signature: Signature,
    /// One for each parameter.
    pub arguments: Vec<Argument>,
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Cpp,
    Cuda,
    Python,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// Host vectors in, the return value out.
    Vectors,
    DevicePointers,
    Kernel,
    Python,
}

/// Inputs and outputs are numbered as in the spec.
#[derive(Clone, Debug)]
pub enum Argument {
    Input(usize),
    Output(usize),
    /// Python's integers have no width.
    Size(String, Option<Integer>),
}

impl Language {
    pub fn needs_gpu(self) -> bool {
        self != Self::Cpp
    }
}

impl Entry {
    /// The header that goes with a C++ or CUDA source.
    pub fn header(&self) -> String {
        Path::new(&self.file).with_extension("h").display().to_string()
    }
}

pub fn validate(spec: &raw::Spec, document: &Document) -> Result<Vec<Entry>, Mistake> {
    if spec.entry.get_ref().is_empty() {
        return Err(Mistake::new(spec.entry.span(), "a task needs at least one [[entry]]"));
    }
    if spec.outputs.get_ref().is_empty() {
        return Err(Mistake::new(spec.outputs.span(), "a task needs at least one output"));
    }
    let mut entries: Vec<Entry> = Vec::new();
    for entry in spec.entry.get_ref() {
        if entries.iter().any(|earlier| earlier.file == *entry.file.get_ref()) {
            return Err(Mistake::new(entry.file.span(), "two entries have this file name"));
        }
        entries.push(validate_one(entry, spec, document)?);
    }
    Ok(entries)
}

fn validate_one(entry: &raw::Entry, spec: &raw::Spec, document: &Document) -> Result<Entry, Mistake> {
    let file = plain_name(&entry.file)?;
    let language = match file.rsplit_once('.') {
        Some((_, "cpp")) => Language::Cpp,
        Some((_, "cu")) => Language::Cuda,
        Some((_, "py")) => Language::Python,
        _ => return Err(Mistake::new(entry.file.span(), "an entry's file ends in `.cu`, `.cpp` or `.py`")),
    };
    let (text, span) = (entry.signature.get_ref(), entry.signature.span());
    let parse = if language == Language::Python { signature::parse_python } else { signature::parse_cpp };
    let signature = parse(text, &document.locator(text, span.clone()))?;
    let form = form(&signature, language, span.clone())?;
    let arguments = signature.parameters.iter().map(|parameter| bind(parameter, spec)).collect::<Result<_, _>>()?;

    let passed = |name: &str| signature.parameters.iter().any(|parameter| parameter.name == name);
    let passed_outputs = spec.outputs.get_ref().keys().filter(|_| signature.returns == Type::Void);
    if let Some(missing) = spec.inputs.keys().chain(passed_outputs).find(|name| !passed(name.get_ref())) {
        return Err(Mistake::new(span, format!("this signature has no parameter named `{missing}`"))
            .help("every array in the spec must reach the function"));
    }
    if form == Form::Vectors {
        check_returned(signature.returns, spec, span)?;
    }
    Ok(Entry { file: file.into(), language, form, signature, arguments, flags: entry.flags.clone() })
}

fn form(signature: &Signature, language: Language, span: Span) -> Result<Form, Mistake> {
    let takes = |test: fn(Type) -> bool| signature.parameters.iter().any(|parameter| test(parameter.kind));
    let (vectors, pointers) =
        (takes(|kind| matches!(kind, Type::Vector(_))), takes(|kind| matches!(kind, Type::Pointer(_))));
    match (language, signature.returns) {
        (Language::Python, _) => Ok(Form::Python),
        (_, Type::Vector(_) | Type::Real(_)) if !pointers && !signature.is_kernel => Ok(Form::Vectors),
        (Language::Cuda, Type::Void) if !vectors => {
            Ok(if signature.is_kernel { Form::Kernel } else { Form::DevicePointers })
        }
        _ => Err(Mistake::new(span, "the runner cannot call a function of this form")
            .help("take and return `std::vector`s; or, in a `.cu` file, take device pointers and return `void`")),
    }
}

fn bind(parameter: &Parameter, spec: &raw::Spec) -> Result<Argument, Mistake> {
    let name = parameter.name.as_str();
    if let Some((number, _, input)) = spec.inputs.get_full(name) {
        check_type(parameter.kind, name, input.element, input.shape.len(), parameter.span.clone())?;
        return Ok(Argument::Input(number));
    }
    if let Some((number, _, output)) = spec.outputs.get_ref().get_full(name) {
        if !matches!(parameter.kind, Type::Pointer(_) | Type::Untyped) {
            return Err(Mistake::new(
                parameter.span.clone(),
                format!("the output `{name}` can only be returned, or passed as a pointer"),
            ));
        }
        check_type(parameter.kind, name, output.element, output.shape.len(), parameter.span.clone())?;
        return Ok(Argument::Output(number));
    }
    let sizes = || {
        spec.cases
            .get_ref()
            .iter()
            .map(|case| &case.sizes)
            .chain([&spec.bench.sizes])
            .flat_map(|sizes| sizes.get_ref().keys())
    };
    match parameter.kind {
        Type::Integer(integer) if sizes().any(|size| size.get_ref() == name) => {
            Ok(Argument::Size(name.into(), Some(integer)))
        }
        Type::Untyped if sizes().any(|size| size.get_ref() == name) => Ok(Argument::Size(name.into(), None)),
        Type::Integer(_) => {
            let known: indexmap::IndexSet<_> = sizes().map(|size| size.get_ref().as_str()).collect();
            Err(Mistake::unknown(parameter.span.clone(), "size", name, known))
        }
        _ => Err(Mistake::unknown(parameter.span.clone(), "array", name, array_names(spec))),
    }
}

pub fn array_names(spec: &raw::Spec) -> impl Iterator<Item = &str> {
    spec.inputs.keys().chain(spec.outputs.get_ref().keys()).map(|name| name.get_ref().as_str())
}

fn check_type(kind: Type, name: &str, element: Element, rank: usize, span: Span) -> Result<(), Mistake> {
    match kind {
        Type::Real(_) if rank > 0 => {
            Err(Mistake::new(span, format!("`{name}` has a shape, but here it is one number")))
        }
        Type::Vector(used) | Type::Pointer(used) | Type::Real(used) if used != element => {
            Err(Mistake::new(span, format!("`{name}` holds {}, but here it is `{}`", element.name(), used.c_name()))
                .help(format!("give `{name}` the key `type = \"{}\"`, or write `{}`", used.name(), element.c_name())))
        }
        Type::Integer(_) | Type::Void => {
            Err(Mistake::new(span, format!("`{name}` holds {}, which this type cannot", element.name()))
                .help("an integer parameter takes its value from each case's `sizes`"))
        }
        _ => Ok(()),
    }
}

fn check_returned(returns: Type, spec: &raw::Spec, span: Span) -> Result<(), Mistake> {
    let mut outputs = spec.outputs.get_ref().iter();
    if let Some((extra, _)) = outputs.clone().nth(1) {
        return Err(Mistake::new(extra.span(), "a function that returns its result has only one output"));
    }
    outputs.try_for_each(|(name, output)| match &output.initial {
        Some(initial) => {
            Err(Mistake::new(initial.span(), "a returned output has no initial value").help("remove `initial`"))
        }
        None => check_type(returns, name.get_ref(), output.element, output.shape.len(), span.clone()),
    })
}
