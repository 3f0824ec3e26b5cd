//! A file that holds the values of one input.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::{npy, picture};
use crate::array::{Array, Number};
use crate::document::SpannedError;
use crate::formula::DeclaredArray;
use crate::spec::staff_files::StaffFile;

/// A file whose shape has been found to suit an input. It is decoded when it is first needed.
#[derive(Clone)]
pub struct DataFile {
    pub file: StaffFile,
    array: DeclaredArray,
    decoded: Arc<OnceLock<Result<Arc<Array>, SpannedError>>>,
}

#[derive(Clone, Copy)]
enum Format {
    Npy,
    Picture,
    /// The elements one after another, as they lie in memory.
    Raw,
}

impl DataFile {
    /// Refuses a `file` that does not have the shape of `array`.
    pub fn new(file: StaffFile, array: &DeclaredArray) -> Result<Self, SpannedError> {
        let data = Self {
            file,
            array: array.clone(),
            decoded: Arc::default(),
        };
        data.check_shape()?;
        Ok(data)
    }

    /// The values, in the input's type.
    pub fn values(&self) -> Result<Arc<Array>, SpannedError> {
        let decoded = self.decoded.get_or_init(|| self.decode().map(Arc::new));
        decoded.clone()
    }

    fn format(&self) -> Format {
        let extension = self.file.name().rsplit('.').next().unwrap_or_default();
        match extension.to_lowercase().as_str() {
            "npy" => Format::Npy,
            "png" | "jpg" | "jpeg" | "ppm" | "pgm" => Format::Picture,
            _ => Format::Raw,
        }
    }

    fn check_shape(&self) -> Result<(), SpannedError> {
        let bytes = &self.file.bytes;
        let shapes = match self.format() {
            Format::Npy => npy::shape(bytes).map(|shape| vec![shape]),
            Format::Picture => picture::shapes(bytes, self.array.shape.len() == 1),
            Format::Raw => return self.check_raw_length(),
        };
        let shapes = shapes.map_err(|reason| self.unreadable(&reason))?;
        if shapes.iter().any(|held| suits(held, &self.array.shape)) {
            return Ok(());
        }
        let message = format!(
            "`{}` has the shape {:?}, and `{}` has {:?} here",
            self.file.path, shapes[0], self.array.name, self.array.shape
        );
        let help = format!(
            "give each case the file's sizes, or a file of its own with `inputs.{}.file`",
            self.array.name
        );
        Err(self.file.error(message).help(help))
    }

    fn check_raw_length(&self) -> Result<(), SpannedError> {
        let length = self.file.bytes.len() as u64;
        if length == self.array.bytes() {
            return Ok(());
        }
        let message = format!(
            "`{}` has {length} bytes, and `{}` takes {} here",
            self.file.path,
            self.array.name,
            self.array.bytes()
        );
        let help = "a file that is no `.npy`, `.png`, `.jpg`, `.ppm` or `.pgm` is read as raw \
                    elements with no header; convert it, or correct the shape and the type";
        Err(self.file.error(message).help(help))
    }

    fn decode(&self) -> Result<Array, SpannedError> {
        let bytes = &self.file.bytes;
        let decoded = match self.format() {
            Format::Npy => npy::decode(bytes),
            Format::Picture => picture::decode(bytes, self.array.count()),
            Format::Raw => Ok(Array::from_bytes(self.array.element, bytes)),
        };
        let stored = decoded.map_err(|reason| self.unreadable(&reason))?;
        if stored.element() == self.array.element {
            return Ok(stored);
        }
        self.check_values_fit(&stored)?;
        Ok(stored.converted(self.array.element))
    }

    /// NumPy saves 64-bit values by default, so any type is taken whose values the input's holds.
    fn check_values_fit(&self, stored: &Array) -> Result<(), SpannedError> {
        let element = self.array.element;
        let fits = |value: &Number| {
            element.holds(*value) || !(element.is_integer() || value.to_f64().is_finite())
        };
        let mut values = (0..stored.len()).map(|at| stored.number(at));
        let Some(value) = values.find(|value| !fits(value)) else {
            return Ok(());
        };
        let message = format!(
            "`{}` has the value {value}, which the {} of `{}` cannot hold",
            self.file.path,
            element.name(),
            self.array.name
        );
        let help = format!("give the input `type = \"{}\"`", stored.element().name());
        Err(self.file.error(message).help(help))
    }

    fn unreadable(&self, reason: &str) -> SpannedError {
        let message = format!("cannot read `{}`: {reason}", self.file.path);
        let help = "save it again, in the format that its name ends in";
        self.file.error(message).help(help)
    }
}

/// Whether it has been decoded yet must not show, since this text is a key of test data.
impl fmt::Debug for DataFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.file.fmt(f)
    }
}

/// Whether a file of the shape `held` can be an array of the shape `declared`. Axes of one element
/// make no difference, and an array of one axis takes any shape row by row.
fn suits(held: &[usize], declared: &[usize]) -> bool {
    if let [count] = *declared {
        let product = held.iter().copied().try_fold(1, usize::checked_mul);
        return product == Some(count);
    }
    let is_long = |extent: &&usize| **extent != 1;
    let long_axes = held.iter().filter(is_long);
    long_axes.eq(declared.iter().filter(is_long))
}

#[cfg(test)]
mod tests {
    use super::suits;

    #[test]
    fn a_shape_suits_itself_and_a_flat_array_and_never_its_transpose() {
        let table: [(&[usize], &[usize], bool); 7] = [
            (&[2, 3], &[2, 3], true),
            (&[2, 3, 1], &[2, 3], true),
            (&[2, 3], &[6], true),
            (&[1], &[], true),
            (&[3, 2], &[2, 3], false),
            (&[6], &[2, 3], false),
            (&[usize::MAX, 2], &[6], false),
        ];
        for (held, declared, expected) in table {
            assert_eq!(suits(held, declared), expected, "{held:?} {declared:?}");
        }
    }
}
