//! From a TOML file to a validated `Task`.

mod arrays;
mod case;
mod cases;
mod device;
mod entries;
mod hashes;
mod language;
mod limits;
mod raw;
mod signature;
mod sizes;
mod sweep;
#[cfg(test)]
mod tests;
mod values;

use std::path::{Component, Path};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use toml::Spanned;

pub use case::{Case, CaseInput, CaseOutput, CaseRole, Workload};
pub use cases::BENCHMARK;
pub use device::DeviceProperties;
pub use entries::{Argument, Binding, EntryPoint, Form};
pub use language::{Flags, Language, SignatureSyntax};
pub use limits::{Limits, WrittenLimits};
pub use signature::Signature;
pub use sizes::{KernelLaunch, LaunchGeometry};
pub use sweep::Axes;
pub use values::Distribution;

use crate::card::Card;
use crate::document::{Document, SpannedError};
use crate::error::{Error, Result};

// TRANSITIONAL: use EntryPoint
pub type Entry = EntryPoint;
// TRANSITIONAL: use Distribution
pub type Values = Distribution;
// TRANSITIONAL: use DeviceProperties
pub type Properties = DeviceProperties;
// TRANSITIONAL: use LaunchGeometry
pub type Geometry = LaunchGeometry;
// TRANSITIONAL: use CaseRole
pub type Role = CaseRole;
// TRANSITIONAL: use WrittenTolerance
pub type Tolerance = WrittenTolerance;

/// The JSON Schema of a spec, for editors.
pub fn schema() -> serde_json::Value {
    serde_json::from_str(SCHEMA).expect("the schema is valid JSON")
}

// TRANSITIONAL: use schema()
pub const SCHEMA: &str = include_str!("../../../docs/spec.schema.json");

#[derive(Debug)]
pub struct Task {
    pub name: String,
    pub title: String,
    pub folder: String,
    pub statement: String,
    pub hints: Vec<String>,
    pub entries: Vec<EntryPoint>,
    /// Each array's type and shape as the spec wrote them, as in `f32[rows, cols]`.
    pub arrays: IndexMap<String, String>,
    pub formula: String,
    /// For the outputs that have none of their own.
    pub tolerance: WrittenTolerance,
    pub own_tolerances: IndexMap<String, WrittenTolerance>,
    /// Whether its times take a position.
    pub ranked: bool,
    pub cases: Vec<Case>,
    pub bench: Case,
    /// For `runner bench` alone.
    pub named_benchmarks: Vec<Case>,
    /// What its sizes are fitted to.
    device: DeviceProperties,
    /// The course's limits apply where the spec has none.
    pub limits: Limits,
    pub rules: Rules,
    /// Changes when a verdict or a time could.
    pub hash: blake3::Hash,
    /// The same, with the keys in the order written.
    pub hash_as_written: blake3::Hash,
    pub document: Document,
}

/// As the spec wrote it.
#[derive(Debug, Serialize)]
pub struct WrittenTolerance {
    pub absolute: Option<String>,
    pub relative: Option<String>,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub require: Vec<Rule>,
    pub forbid: Vec<Rule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    KernelLaunch,
    SharedMemory,
    Openmp,
    Cublas,
    Cufft,
    Curand,
    Cusolver,
    Cusparse,
}

impl Rule {
    pub fn subject(self) -> &'static str {
        match self {
            Self::KernelLaunch => "a kernel",
            Self::SharedMemory => "shared memory",
            Self::Openmp => "OpenMP",
            Self::Cublas => "cuBLAS",
            Self::Cufft => "cuFFT",
            Self::Curand => "cuRAND's host API",
            Self::Cusolver => "cuSOLVER",
            Self::Cusparse => "cuSPARSE",
        }
    }
}

impl Rules {
    pub fn all(&self) -> impl Iterator<Item = Rule> {
        self.require.iter().chain(&self.forbid).copied()
    }
}

impl WrittenTolerance {
    fn of(stated: Option<&raw::Tolerance>) -> Self {
        let written = |bound: fn(&raw::Tolerance) -> &Option<Spanned<raw::Quantity>>| {
            Some(bound(stated?).as_ref()?.to_string())
        };
        Self {
            absolute: written(|stated| &stated.absolute),
            relative: written(|stated| &stated.relative),
        }
    }
}

impl Task {
    /// For the emulator's usual card, until a GPU has been asked.
    pub fn load(name: &str, document: Document) -> Result<Self> {
        Self::load_for(name, &document, &DeviceProperties::of(&Card::default()))
    }

    pub fn names_device(&self) -> bool {
        self.all_cases()
            .chain(&self.named_benchmarks)
            .any(|case| case.names_device)
    }

    /// The same task, with its sizes and launches fitted to this GPU.
    pub fn on_device(&self, device: &DeviceProperties) -> Result<Self> {
        Self::load_for(&self.name, &self.document, device)
    }

    /// A case with the sizes and the type of `case`, but for `changes`. `None` if the spec does not allow them.
    pub fn case_resized(&self, case: &Case, changes: &[(&str, u64)]) -> Option<Case> {
        let sizes = case
            .sizes
            .iter()
            .map(|(name, &size)| (name.as_str(), size))
            .chain(changes.iter().copied());
        let sizes =
            toml::Table::from_iter(sizes.map(|(name, size)| (name.into(), (size as i64).into())));
        let mut spec: toml::Table = self.document.parse().ok()?;
        let bench = spec.get_mut("bench")?.as_table_mut()?;
        bench.insert("sizes".into(), sizes.into());
        bench.extend(
            case.element
                .map(|element| ("type".to_owned(), toml::Value::from(element.name()))),
        );
        Some(
            Self::load(&self.name, Document::new("", &spec.to_string()))
                .ok()?
                .bench,
        )
    }

    fn load_for(name: &str, document: &Document, device: &DeviceProperties) -> Result<Self> {
        let spec: raw::Spec = document.parse()?;
        let judged = hashes::judged(document.parse()?);
        Self::validate(name, spec, judged, device, document)
            .map_err(|mistake| document.error(mistake))
    }

    fn validate(
        name: &str,
        spec: raw::Spec,
        judged: toml::Table,
        device: &DeviceProperties,
        document: &Document,
    ) -> Result<Self, SpannedError> {
        spec.check_arrays()?;
        let entries = entries::validate(&spec, document)?;
        let cases::Cases {
            checked,
            bench,
            named_benchmarks,
        } = cases::validate(&spec, &entries, device, document)?;
        let arrays = spec
            .array_names()
            .filter_map(|name| Some((name.into(), spec.described(name)?)))
            .collect();
        let own_tolerances = (spec
            .outputs
            .get_ref()
            .iter()
            .filter(|(name, _)| !spec.shares_tolerance(name.get_ref())))
        .map(|(name, output)| {
            (
                name.to_string(),
                WrittenTolerance::of(output.tolerance.as_ref()),
            )
        })
        .collect();
        let rules = match spec.rules {
            Some(rules)
                if rules
                    .get_ref()
                    .require
                    .iter()
                    .any(|rule| rules.get_ref().forbid.contains(rule)) =>
            {
                return Err(SpannedError::new(
                    rules.span(),
                    "a rule is both required and forbidden",
                ));
            }
            rules => rules.map(Spanned::into_inner).unwrap_or_default(),
        };
        Ok(Self {
            name: name.into(),
            title: spec.title,
            folder: spec.folder.as_ref().map_or(Ok(name), plain_name)?.into(),
            statement: spec.statement.trim().into(),
            hints: spec.hints,
            hash_as_written: hashes::as_written(&judged),
            hash: hashes::in_any_order(judged, &entries),
            entries,
            arrays,
            formula: spec.reference.formula.get_ref().trim().into(),
            tolerance: WrittenTolerance::of(spec.tolerance.as_ref()),
            own_tolerances,
            ranked: spec.ranked.unwrap_or(true),
            cases: checked,
            bench,
            named_benchmarks,
            device: *device,
            limits: spec.limits.validate()?,
            rules,
            document: document.clone(),
        })
    }

    pub fn all_cases(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().chain([&self.bench])
    }

    /// Those of `cases` with this label or name: at least one.
    pub fn cases_named<'c>(
        &self,
        name: &str,
        cases: impl Iterator<Item = &'c Case>,
    ) -> Result<Vec<&'c Case>> {
        let (named, others): (Vec<_>, Vec<_>) =
            cases.partition(|case| case.label == name || case.name.as_deref() == Some(name));
        if named.is_empty() {
            let labels: Vec<_> = others.iter().map(|case| case.label.as_str()).collect();
            let help = format!("choose from `{}`", labels.join("`, `"));
            return Err(Error::caller(
                format!("`{}` has no case `{name}`", self.name),
                help,
            ));
        }
        Ok(named)
    }

    pub fn needs_gpu(&self) -> bool {
        self.entries.iter().any(|entry| entry.language.needs_gpu())
    }
}

/// Whether `name` can be one visible file or folder, and no more of a path than that.
pub fn is_plain_name(name: &str) -> bool {
    matches!(Path::new(name).components().next(), Some(Component::Normal(first)) if first == name)
        && !name.starts_with(['.', '-'])
        && !name.contains(char::is_control)
}

pub fn plain_name(name: &Spanned<String>) -> Result<&str, SpannedError> {
    if is_plain_name(name.get_ref()) {
        return Ok(name.get_ref());
    }
    Err(SpannedError::new(name.span(), "expected a plain name")
        .help("it holds no `/`, and starts with neither `.` nor `-`"))
}
