//! Binds each signature's parameters to the spec's inputs, outputs and sizes.

use std::path::Path;

use indexmap::IndexSet;
use serde::Serialize;

use super::language::Language;
use super::plain_name;
use super::raw::{self, Stated};
use super::signature::{self, Parameter, ParameterType, Signature};
use crate::array::ElementType;
use crate::document::{Document, Span, SpannedError};

#[derive(Clone, Debug)]
pub struct EntryPoint {
    pub file: String,
    pub language: Language,
    pub form: Form,
    pub signature: Signature,
    /// One for each parameter.
    pub bindings: Vec<Binding>,
    // TRANSITIONAL: use `bindings`
    pub arguments: Vec<Argument>,
    /// The outputs that are no parameter, in the order in which they are returned.
    pub returned: Vec<usize>,
    /// The types that a template is built for.
    pub types: Vec<ElementType>,
    pub flags: Vec<String>,
    /// Python gets each array in one dimension.
    pub flat: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// Host vectors in, the return value out.
    Vectors,
    DevicePointers,
    Kernel,
    Numpy,
    Tensors,
}

/// Inputs and outputs are numbered as in the spec.
#[derive(Clone, Debug)]
pub enum Argument {
    /// It is both where it is changed in place.
    Array {
        input: Option<usize>,
        output: Option<usize>,
    },
    /// An input of one number, passed by value.
    Scalar(usize),
    Size(String, ElementType),
}

/// What the runner passes for one parameter of an entry point. Inputs and outputs are numbered
/// in the spec's order.
#[derive(Clone, Debug)]
pub enum Binding {
    /// An array. One that is changed in place is both an input and an output.
    Array {
        input: Option<usize>,
        output: Option<usize>,
    },
    /// An input of one number, passed by value.
    Scalar { input: usize },
    /// One of the case's sizes, passed as an integer of type `element`.
    Size { name: String, element: ElementType },
}

impl From<&Argument> for Binding {
    fn from(argument: &Argument) -> Self {
        match argument.clone() {
            Argument::Array { input, output } => Self::Array { input, output },
            Argument::Scalar(input) => Self::Scalar { input },
            Argument::Size(name, element) => Self::Size { name, element },
        }
    }
}

impl Form {
    /// Whether the arrays are in device memory that the runner owns.
    pub fn on_device(self) -> bool {
        matches!(self, Self::DevicePointers | Self::Kernel | Self::Tensors)
    }
}

impl EntryPoint {
    /// The header that goes with a C++ or CUDA source.
    pub fn header(&self) -> String {
        Path::new(&self.file)
            .with_extension("h")
            .display()
            .to_string()
    }

    /// The same, for a function of another name.
    pub fn calling(&self, function: &str) -> Self {
        let mut entry = self.clone();
        let Signature {
            declaration,
            function: name,
            ..
        } = &mut entry.signature;
        let mut places = declaration
            .match_indices(name.as_str())
            .map(|(at, name)| at..at + name.len());
        if let Some(place) =
            places.find(|place| declaration[place.end..].trim_start().starts_with('('))
        {
            declaration.replace_range(place, function);
        }
        *name = function.into();
        entry
    }

    /// Whether its C++ signature names `element`, itself or as a template's type.
    pub fn uses(&self, element: ElementType) -> bool {
        let mut kinds = self
            .signature
            .parameters
            .iter()
            .map(|parameter| parameter.kind)
            .chain([self.signature.returns]);
        self.types.contains(&element)
            || kinds.any(|kind| kind.stated() == Some(Stated::Fixed(element)))
    }
}

pub fn validate(spec: &raw::Spec, document: &Document) -> Result<Vec<EntryPoint>, SpannedError> {
    if spec.entry.get_ref().is_empty() {
        return Err(SpannedError::new(
            spec.entry.span(),
            "a task needs at least one [[entry]]",
        ));
    }
    let mut entries: Vec<EntryPoint> = Vec::new();
    for entry in spec.entry.get_ref() {
        if entries
            .iter()
            .any(|earlier| earlier.file == *entry.file.get_ref())
        {
            return Err(SpannedError::new(
                entry.file.span(),
                "two entries have this file name",
            ));
        }
        entries.push(validate_one(entry, spec, document)?);
    }
    Ok(entries)
}

fn validate_one(
    entry: &raw::Entry,
    spec: &raw::Spec,
    document: &Document,
) -> Result<EntryPoint, SpannedError> {
    let file = plain_name(&entry.file)?;
    let language = match file.rsplit_once('.') {
        Some((_, "cpp")) => Language::Cpp,
        Some((_, "cu")) => Language::Cuda,
        Some((_, "py")) => Language::Python,
        _ => {
            return Err(SpannedError::new(
                entry.file.span(),
                "an entry's file ends in `.cu`, `.cpp` or `.py`",
            ));
        }
    };
    let (text, span) = (entry.signature.get_ref(), entry.signature.span());
    let parse = if language == Language::Python {
        signature::parse_python
    } else {
        signature::parse_cpp
    };
    let signature = parse(text, &document.locator(text, span.clone()))?;
    let form = form(&signature, language, span.clone())?;
    if language != Language::Python && signature.is_template == spec.types.is_empty() {
        return Err(SpannedError::new(
            span,
            "a spec with `types` takes a template, and no other spec does",
        )
        .help("write both `types = [...]` and `template <class T>`, or neither"));
    }
    let arguments: Vec<_> = signature
        .parameters
        .iter()
        .map(|parameter| bind(parameter, spec))
        .collect::<Result<_, _>>()?;

    let passed = |name: &str| {
        signature
            .parameters
            .iter()
            .any(|parameter| parameter.name == name)
    };
    let outputs = spec.outputs.get_ref();
    let passed_outputs = outputs
        .keys()
        .filter(|_| signature.returns == ParameterType::Void);
    if let Some(missing) = spec
        .inputs
        .keys()
        .chain(passed_outputs)
        .find(|name| !passed(name.get_ref()))
    {
        return Err(SpannedError::new(
            span,
            format!("this signature has no parameter named `{missing}`"),
        )
        .help("every array in the spec must reach the function"));
    }
    let returned: Vec<_> = outputs
        .keys()
        .zip(0..)
        .filter(|(name, _)| !passed(name.get_ref()))
        .map(|(_, at)| at)
        .collect();
    check_returned(&returned, signature.returns, spec, span.clone())?;
    check_elements(language, form, spec, span)?;

    let types = spec
        .types
        .iter()
        .filter(|_| signature.is_template)
        .map(|element| *element.get_ref())
        .collect();
    let (flags, flat) = match (language, &entry.flags, &entry.flat) {
        (Language::Python, Some(flags), _) => {
            return Err(SpannedError::new(
                flags.span(),
                "Python takes no compiler flags",
            ));
        }
        (Language::Python, None, flat) => (
            Vec::new(),
            flat.as_ref().is_some_and(|flat| *flat.get_ref()),
        ),
        (_, _, Some(flat)) => {
            return Err(SpannedError::new(
                flat.span(),
                "`flat` is for Python: C++ always gets flat arrays",
            ));
        }
        (_, flags, None) => (
            flags
                .clone()
                .map(toml::Spanned::into_inner)
                .unwrap_or_default(),
            false,
        ),
    };
    Ok(EntryPoint {
        file: file.into(),
        language,
        form,
        signature,
        bindings: arguments.iter().map(Binding::from).collect(),
        arguments,
        returned,
        types,
        flags,
        flat,
    })
}

fn form(signature: &Signature, language: Language, span: Span) -> Result<Form, SpannedError> {
    let takes = |test: fn(ParameterType) -> bool| {
        signature
            .parameters
            .iter()
            .any(|parameter| test(parameter.kind))
    };
    let (vectors, pointers) = (
        takes(|kind| matches!(kind, ParameterType::Vector(_))),
        takes(|kind| matches!(kind, ParameterType::Pointer { .. })),
    );
    match (language, signature.returns) {
        (Language::Python, _) if takes(|kind| kind == ParameterType::Tensor) => Ok(Form::Tensors),
        (Language::Python, _) => Ok(Form::Numpy),
        (_, ParameterType::Vector(_) | ParameterType::Scalar(_)) if !pointers && !signature.is_kernel => Ok(Form::Vectors),
        (Language::Cuda, ParameterType::Void) if !vectors => {
            Ok(if signature.is_kernel { Form::Kernel } else { Form::DevicePointers })
        }
        _ => Err(SpannedError::new(span, "the runner cannot call a function of this form")
            .help("take and return `std::vector`s; or, in a `.cu` file, take device pointers and return `void`")),
    }
}

fn bind(parameter: &Parameter, spec: &raw::Spec) -> Result<Argument, SpannedError> {
    let (name, span) = (parameter.name.as_str(), parameter.span.clone());
    let Some((_, shape)) = spec.array(name) else {
        return bind_size(parameter, spec);
    };
    check_type(parameter.kind, name, spec, span.clone())?;
    match (
        spec.inputs.get_index_of(name),
        spec.outputs.get_ref().get_index_of(name),
        parameter.kind,
    ) {
        (Some(input), None, ParameterType::Scalar(_) | ParameterType::Untyped)
            if shape.is_empty() =>
        {
            Ok(Argument::Scalar(input))
        }
        (
            _,
            Some(_),
            ParameterType::Pointer {
                writable: false, ..
            },
        ) => Err(SpannedError::new(
            span,
            format!("the output `{name}` cannot be written through `const`"),
        )),
        (_, Some(_), ParameterType::Vector(_) | ParameterType::Scalar(_)) => {
            Err(SpannedError::new(
                span,
                format!("the output `{name}` can only be returned, or passed as a pointer"),
            ))
        }
        (input, output, _) => Ok(Argument::Array { input, output }),
    }
}

fn bind_size(parameter: &Parameter, spec: &raw::Spec) -> Result<Argument, SpannedError> {
    let (name, span) = (parameter.name.as_str(), parameter.span.clone());
    let tables = spec
        .cases
        .get_ref()
        .iter()
        .map(|case| &case.sizes)
        .chain([&spec.bench.sizes]);
    let sizes: IndexSet<_> = tables
        .flat_map(|sizes| sizes.get_ref().keys())
        .map(|size| size.get_ref().as_str())
        .collect();
    let integer = match parameter.kind {
        ParameterType::Scalar(Stated::Fixed(element)) if element.is_integer() => element,
        ParameterType::Untyped => ElementType::I64,
        _ => {
            return Err(SpannedError::unknown(
                span,
                "array",
                name,
                spec.array_names(),
            ));
        }
    };
    if sizes.contains(name) {
        return Ok(Argument::Size(name.into(), integer));
    }
    Err(SpannedError::unknown(
        span,
        "size or input",
        name,
        sizes.into_iter().chain(spec.array_names()),
    ))
}

fn check_type(
    kind: ParameterType,
    name: &str,
    spec: &raw::Spec,
    span: Span,
) -> Result<(), SpannedError> {
    match (spec.array(name), kind.stated()) {
        (Some((_, [_, ..])), _) if matches!(kind, ParameterType::Scalar(_)) => {
            Err(SpannedError::new(
                span,
                format!("`{name}` has a shape, but here it is one number"),
            ))
        }
        (Some((held, _)), Some(used)) if used != held => Err(SpannedError::new(
            span,
            format!(
                "`{name}` holds {}, but here it is `{}`",
                held.name(),
                used.c_name()
            ),
        )
        .help(format!(
            "give `{name}` the key `type = \"{}\"`, or write `{}`",
            used.name(),
            held.c_name()
        ))),
        _ if kind == ParameterType::Void => {
            Err(SpannedError::new(span, "a parameter cannot be `void`"))
        }
        _ => Ok(()),
    }
}

fn check_returned(
    returned: &[usize],
    returns: ParameterType,
    spec: &raw::Spec,
    span: Span,
) -> Result<(), SpannedError> {
    for (order, (name, output)) in returned
        .iter()
        .filter_map(|&at| spec.outputs.get_ref().get_index(at))
        .enumerate()
    {
        if order > 0 && returns != ParameterType::Untyped {
            return Err(SpannedError::new(
                name.span(),
                "a function that returns its result has only one output",
            ));
        }
        if let Some(initial) = &output.initial {
            return Err(SpannedError::new(
                initial.span(),
                "a returned output has no initial value",
            )
            .help("remove `initial`"));
        }
        check_type(returns, name.get_ref(), spec, span.clone())?;
    }
    Ok(())
}

fn check_elements(
    language: Language,
    form: Form,
    spec: &raw::Spec,
    span: Span,
) -> Result<(), SpannedError> {
    let used = spec
        .array_names()
        .filter_map(|name| spec.array(name))
        .flat_map(|(stated, _)| spec.types_of(stated));
    for element in used {
        let (lacking, help) = match (language, form, element) {
            (Language::Cpp, _, ElementType::F16 | ElementType::Bf16) => ("C++", "use a `.cu` file"),
            (_, Form::Numpy, ElementType::Bf16) => {
                ("NumPy", "annotate the arrays as `torch.Tensor`")
            }
            _ => continue,
        };
        return Err(SpannedError::new(
            span,
            format!("{lacking} has no type for {}", element.name()),
        )
        .help(help));
    }
    Ok(())
}
