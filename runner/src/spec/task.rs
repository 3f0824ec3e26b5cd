//! A task: a spec that has been validated, with all its cases.

use indexmap::IndexMap;
use serde::Serialize;

use super::arrays::StatedArrays;
use super::cases::{Case, CaseTemplate, SpecParts, build_cases};
use super::device::DeviceProperties;
use super::entries::{EntryPoint, build_entries};
use super::hashes::SpecHashes;
use super::keys::{self, Waiver};
use super::language::Language;
use super::limits::Limits;
use super::names::check_plain_name;
use super::programs::build_programs;
use super::rubric::{Rubric, build_rubric};
use super::rules::{Rule, Rules};
use super::staff_files::{SpecFolder, StaffFile, StaffFileReader};
use crate::card::Card;
use crate::document::{Document, SpannedError};
use crate::error::{Error, Result};

/// One exercise: what a submission must define, and the cases that it is checked and timed on.
#[derive(Debug)]
pub struct Task {
    /// The name of its spec's file, without `.toml`.
    pub name: String,
    pub title: String,
    /// The name of its folder among the submissions.
    pub folder: String,
    /// The text of the handout.
    pub statement: String,
    pub hints: Vec<String>,
    /// The sizes of its worked example, if the spec states them.
    pub example: Option<String>,
    /// Its place in the order to learn by.
    pub lesson: Option<u32>,
    /// One entry point for each kind of file that may be handed in.
    pub entries: Vec<EntryPoint>,
    /// Each array's type and shape as the spec wrote them, as in `f32[rows, cols]`.
    pub arrays: IndexMap<String, String>,
    /// The text of the reference's formula, if it has one.
    pub formula: Option<String>,
    /// The `length` of each output that has one, as the spec wrote it.
    pub lengths: IndexMap<String, String>,
    /// The tolerance of the outputs that are not in `own_tolerances`.
    pub tolerance: WrittenTolerance,
    /// The outputs that state a tolerance, or that must be exact though others need not.
    pub own_tolerances: IndexMap<String, WrittenTolerance>,
    /// Whether submissions are timed and given a position.
    pub ranked: bool,
    /// The required and the advisory cases that students see, in the spec's order.
    pub cases: Vec<Case>,
    /// The cases that count, and that no student may see.
    pub hidden_cases: Vec<Case>,
    /// The case that is timed.
    pub bench: Case,
    /// Further cases, for `runner bench`. Those that earn points are graded too.
    pub named_benchmarks: Vec<Case>,
    /// What its cases and times earn. `Course::scoring` has the rubric as a course applies it.
    pub rubric: Rubric,
    /// The GPU that its sizes and launches are fitted to.
    pub(super) device: DeviceProperties,
    /// The limits that the spec states. The course's apply where it has none.
    pub limits: Limits,
    pub rules: Rules,
    /// The answers that take no work, and that `lint` lets pass.
    pub waivers: Vec<Waiver>,
    /// The sizes that decide how long a row of an array is, but for those that `[lint]` restricts.
    pub free_row_sizes: Vec<String>,
    /// A hash of the spec that changes when a verdict or a time could.
    pub hash: blake3::Hash,
    /// A hash of the same keys in the order written, which older records bear.
    pub hash_as_written: blake3::Hash,
    /// The spec itself.
    pub document: Document,
    /// Every file that the spec names.
    pub files: Vec<StaffFile>,
    /// Where those files were read.
    pub(super) spec_folder: SpecFolder,
}

/// A tolerance, as the spec wrote it.
#[derive(Debug, Default, Serialize)]
pub struct WrittenTolerance {
    pub absolute: Option<String>,
    pub relative: Option<String>,
    pub mismatches: Option<String>,
    pub norm: Option<String>,
}

impl WrittenTolerance {
    fn of(stated: Option<&keys::Tolerance>) -> Self {
        let Some(stated) = stated else {
            return Self::default();
        };
        Self {
            absolute: stated.absolute.as_ref().map(ToString::to_string),
            relative: stated.relative.as_ref().map(ToString::to_string),
            mismatches: stated.mismatches.as_ref().map(ToString::to_string),
            norm: stated.norm.as_ref().map(ToString::to_string),
        }
    }
}

/// Loading.
impl Task {
    /// Validates the spec in `document`, which names no files.
    pub fn load(name: &str, document: Document) -> Result<Self> {
        Self::load_in(name, &document, &SpecFolder::default())
    }

    /// Validates the spec in `document`, whose paths start at `folder`. Sizes that name the GPU's
    /// properties are fitted to the emulator's default card; [`Task::on_device`] fits them to
    /// another.
    pub fn load_in(name: &str, document: &Document, folder: &SpecFolder) -> Result<Self> {
        let device = DeviceProperties::of(&Card::default());
        Self::load_for(name, document, folder, &device)
    }

    /// The same task, with its sizes and launches fitted to this GPU.
    pub fn on_device(&self, device: &DeviceProperties) -> Result<Self> {
        Self::load_for(&self.name, &self.document, &self.spec_folder, device)
    }

    fn load_for(
        name: &str,
        document: &Document,
        folder: &SpecFolder,
        device: &DeviceProperties,
    ) -> Result<Self> {
        let spec: keys::Spec = document.parse()?;
        let table: toml::Table = document.parse()?;
        let files = StaffFileReader::new(folder);
        Self::validate(name, &spec, table, device, document, &files)
            .map_err(|error| document.error(error))
    }

    /// `spec` and `table` are both the contents of `document`.
    fn validate(
        name: &str,
        spec: &keys::Spec,
        table: toml::Table,
        device: &DeviceProperties,
        document: &Document,
        files: &StaffFileReader,
    ) -> Result<Self, SpannedError> {
        let arrays = StatedArrays::of(spec)?;
        let mut entries = build_entries(spec, &arrays, document, files)?;
        let parts = SpecParts {
            spec,
            arrays: &arrays,
            entries: &entries,
            programs: &build_programs(spec, &arrays, document, files)?,
            files,
            document,
        };
        let template = CaseTemplate::new(parts, device)?;
        let cases = build_cases(&template)?;
        let free_row_sizes = free_row_sizes(spec, &template, &cases.bench)?;
        let rubric = build_rubric(spec, &cases, document)?;
        let rules = validate_rules(spec, &mut entries)?;
        let folder = validate_folder(spec)?.unwrap_or(name);
        let limits = spec.limits.validate()?;
        let hashes = SpecHashes::of(table, &entries, &files.judging_hashes());

        Ok(Self {
            name: name.into(),
            title: spec.title.clone(),
            folder: folder.into(),
            statement: spec.statement.trim().into(),
            hints: spec.hints.clone(),
            example: spec.example.clone(),
            lesson: spec.lesson,
            entries,
            arrays: describe_arrays(&arrays),
            formula: spec.formula().map(|text| text.trim().into()),
            lengths: written_lengths(spec),
            tolerance: WrittenTolerance::of(spec.tolerance.as_ref()),
            own_tolerances: own_tolerances(spec, &arrays),
            ranked: spec.ranked.unwrap_or(true),
            cases: cases.public,
            hidden_cases: cases.hidden,
            bench: cases.bench,
            named_benchmarks: cases.named_benchmarks,
            rubric,
            device: *device,
            limits,
            rules,
            waivers: spec.lint.allow.clone(),
            free_row_sizes,
            hash: hashes.in_any_order,
            hash_as_written: hashes.as_written,
            document: document.clone(),
            files: files.files(),
            spec_folder: files.folder().clone(),
        })
    }
}

/// Questions.
impl Task {
    /// The cases that students see: the required and the advisory ones, and then the benchmark.
    pub fn all_cases(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().chain([&self.bench])
    }

    /// The cases that grading times: the benchmark, and then the named ones that earn points.
    pub fn timed_cases(&self) -> impl Iterator<Item = &Case> {
        let named = self.named_benchmarks.iter();
        let scored = named.filter(|case| self.rubric.formula_of(case).is_some());
        [&self.bench].into_iter().chain(scored)
    }

    /// Every case that grading runs, the hidden ones included.
    pub fn graded_cases(&self) -> impl Iterator<Item = &Case> {
        let checked = self.cases.iter().chain(&self.hidden_cases);
        checked.chain(self.timed_cases())
    }

    /// Those of `cases` that have this label or name. It is an error if none has.
    pub fn cases_named<'c>(
        &self,
        name: &str,
        cases: impl Iterator<Item = &'c Case>,
    ) -> Result<Vec<&'c Case>> {
        let mut named = Vec::new();
        let mut labels = Vec::new();
        for case in cases {
            labels.push(case.label.as_str());
            if case.label == name || case.name.as_deref() == Some(name) {
                named.push(case);
            }
        }
        if named.is_empty() {
            let message = format!("`{}` has no case `{name}`", self.name);
            let help = format!("choose from `{}`", labels.join("`, `"));
            return Err(Error::caller(message, help));
        }
        Ok(named)
    }

    /// Whether it has a generator, a checker, or a reference that is a program.
    pub fn has_programs(&self) -> bool {
        !self.bench.programs.is_empty()
    }

    /// Whether any size or launch depends on the GPU's properties.
    pub fn names_device(&self) -> bool {
        let mut cases = self.graded_cases().chain(&self.named_benchmarks);
        cases.any(|case| case.names_device)
    }

    /// Whether a submission in any of its languages needs a GPU, real or emulated.
    pub fn needs_gpu(&self) -> bool {
        self.entries.iter().any(|entry| entry.language.needs_gpu())
    }

    /// Whether a submission in any of its languages reaches the GPU through CUDA.
    pub fn uses_cuda(&self) -> bool {
        self.entries.iter().any(|entry| entry.language.uses_cuda())
    }

    /// Whether its submissions run their kernels through OpenCL, and not through CUDA.
    pub fn uses_opencl(&self) -> bool {
        self.rules.require.contains(&Rule::Opencl)
    }

    /// The benchmark at the sizes and the type of `case`, but for the sizes in `changes`. There is
    /// none if the spec does not allow those.
    pub fn case_resized(&self, case: &Case, changes: &[(&str, u64)]) -> Option<Case> {
        let mut sizes = toml::Table::new();
        for (name, &size) in &case.sizes {
            sizes.insert(name.clone(), (size as i64).into());
        }
        for &(name, size) in changes {
            sizes.insert(name.into(), (size as i64).into());
        }

        let mut bench_keys = toml::Table::new();
        bench_keys.insert("sizes".into(), sizes.into());
        if let Some(element) = case.element {
            bench_keys.insert("type".into(), element.name().into());
        }

        match self.with_bench_keys(bench_keys) {
            Ok(task) => Some(task.bench),
            Err(error) => {
                tracing::debug!("`{}` cannot be resized to {changes:?}: {error}", case.label);
                None
            }
        }
    }

    /// The task of the same spec, with these keys of `[bench]` replaced.
    fn with_bench_keys(&self, keys: toml::Table) -> Result<Self> {
        let mut spec: toml::Table = self.document.parse()?;
        if let Some(toml::Value::Table(bench)) = spec.get_mut("bench") {
            bench.extend(keys);
        }
        let document = Document::new("", &spec.to_string());
        Self::load_in(&self.name, &document, &self.spec_folder)
    }
}

/// The rules of `spec`, which make its `entries` ones in OpenCL if they require that.
fn validate_rules(spec: &keys::Spec, entries: &mut [EntryPoint]) -> Result<Rules, SpannedError> {
    let Some(rules) = &spec.rules else {
        return Ok(Rules::default());
    };
    if rules.contradict() {
        return Err(rules.error("a rule is both required and forbidden"));
    }
    if rules.require.contains(&Rule::Opencl) {
        for entry in entries {
            if entry.language != Language::Cpp {
                let file = &entry.file;
                let message = format!("OpenCL is required, and `{file}` is not a `.cpp` file");
                let help = "make that entry a task of its own, or take `opencl` out of `require`";
                return Err(rules.error(message).help(help));
            }
            entry.language = Language::OpenCl;
        }
    }
    Ok(rules.value.clone())
}

/// The folder that the spec states, if it does.
fn validate_folder(spec: &keys::Spec) -> Result<Option<&str>, SpannedError> {
    let Some(folder) = &spec.folder else {
        return Ok(None);
    };
    check_plain_name(folder, &folder.span)?;
    Ok(Some(folder))
}

/// The sizes of rows that `[lint]` does not restrict. Like any other, `case` has all the sizes.
fn free_row_sizes(
    spec: &keys::Spec,
    template: &CaseTemplate,
    case: &Case,
) -> Result<Vec<String>, SpannedError> {
    let mut free = template.row_sizes();
    for name in &spec.lint.restricted_sizes {
        if !case.sizes.contains_key(name.as_str()) {
            return Err(name.unknown("size", case.sizes.keys().map(String::as_str)));
        }
        free.shift_remove(name.as_str());
    }
    Ok(free.into_iter().map(String::from).collect())
}

fn describe_arrays(arrays: &StatedArrays) -> IndexMap<String, String> {
    arrays
        .iter()
        .map(|array| (array.name.to_string(), array.to_string()))
        .collect()
}

fn written_lengths(spec: &keys::Spec) -> IndexMap<String, String> {
    let mut lengths = IndexMap::new();
    for (name, output) in spec.outputs.iter() {
        if let Some(length) = &output.length {
            lengths.insert(name.to_string(), length.to_string());
        }
    }
    lengths
}

fn own_tolerances(spec: &keys::Spec, arrays: &StatedArrays) -> IndexMap<String, WrittenTolerance> {
    let mut tolerances = IndexMap::new();
    for (name, output) in spec.outputs.iter() {
        if !arrays.shares_tolerance(name) {
            let tolerance = WrittenTolerance::of(output.tolerance.as_ref());
            tolerances.insert(name.to_string(), tolerance);
        }
    }
    tolerances
}
