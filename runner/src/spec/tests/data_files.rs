//! Inputs from files, as people save them.

use std::fs;
use std::io::Cursor;

use image::{DynamicImage, ImageFormat, RgbImage, RgbaImage};
use insta::assert_snapshot;
use tempfile::TempDir;

use crate::answer::testing::values_of;
use crate::document::Document;
use crate::spec::{InputValues, SpecFolder, Task};

/// The values that a file gives an input with these keys, or else the message of the error.
fn read(name: &str, bytes: &[u8], keys: &str) -> Result<Vec<f64>, String> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    read_in(&folder, name, keys)
}

fn read_in(folder: &TempDir, name: &str, keys: &str) -> Result<Vec<f64>, String> {
    let spec = format!(
        r#"
        title = "Data"
        entry = [{{ file = "f.cpp", signature = "int F(int n)" }}]
        inputs.x = {{ file = "{name}", {keys} }}
        outputs.y = {{ shape = [], type = "i32" }}
        reference.formula = "y = n"
        cases = [{{ sizes.n = 1 }}]
        bench.sizes.n = 1
        "#
    );
    let folder = SpecFolder::on_disk(folder.path());
    let task = Task::load_in("task", &Document::new("", &spec), &folder);
    let task = task.map_err(|error| error.message)?;
    let InputValues::File(file) = &task.bench.inputs[0].values else {
        panic!("the input is a file");
    };
    let values = file.values().map_err(|error| error.message)?;
    Ok(values_of(&values))
}

fn npy(descr: &str, is_fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let length = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), data].concat()
}

fn png(pixels: [[u8; 4]; 2]) -> Vec<u8> {
    let picture = RgbaImage::from_raw(2, 1, pixels.concat()).unwrap();
    let mut bytes = Cursor::new(Vec::new());
    let picture = DynamicImage::from(picture);
    picture.write_to(&mut bytes, ImageFormat::Png).unwrap();
    bytes.into_inner()
}

#[test]
fn a_numpy_array_reads_the_same_in_any_type_and_order() {
    let values = [1, 2, 3, 4, 5, 6];
    let doubles = values.map(|value| f64::from(value).to_le_bytes()).concat();
    let big_endian = values.map(|value| i64::from(value).to_be_bytes()).concat();
    for file in [
        npy("|u1", false, "(2, 3)", &values),
        npy("|u1", true, "(2, 3)", &[1, 4, 2, 5, 3, 6]),
        npy("<f8", false, "(2, 3)", &doubles),
        npy(">i8", false, "(1, 2, 3)", &big_endian),
    ] {
        for keys in ["shape = [2, 3]", "shape = [6], type = 'i16'"] {
            assert_eq!(
                read("x.NPY", &file, keys),
                Ok(values.map(f64::from).to_vec())
            );
        }
    }
    let raw = read("x.bin", &doubles, "shape = [2, 3], type = 'f64'");
    assert_eq!(raw, Ok(values.map(f64::from).to_vec()));
}

#[test]
fn a_picture_loses_only_channels_that_show_nothing() {
    let opaque = png([[1, 2, 3, 255], [4, 5, 6, 255]]);
    let grey = png([[7, 7, 7, 255], [8, 8, 8, 255]]);
    let rgb = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    assert_eq!(
        read("x.png", &opaque, "shape = [1, 2, 3]"),
        Ok(rgb.to_vec())
    );
    assert_eq!(
        read("x.png", &grey, "shape = [1, 2], type = 'u8'"),
        Ok(vec![7.0, 8.0])
    );

    let mut jpeg = Cursor::new(Vec::new());
    let plain = RgbImage::from_pixel(1, 1, [90; 3].into());
    plain.write_to(&mut jpeg, ImageFormat::Jpeg).unwrap();
    assert_eq!(
        read("x.jpg", jpeg.get_ref(), "shape = [3]"),
        Ok(vec![90.0; 3])
    );

    let with_alpha = read(
        "x.ppm",
        b"P6\n# by hand\n1 1\n255\nabc",
        "shape = [1, 1, 4]",
    );
    assert_eq!(with_alpha, Ok(vec![97.0, 98.0, 99.0, 255.0]));
}

#[test]
fn a_pictures_samples_are_not_scaled() {
    for greatest in [1, 15, 200, 255, 1023, 4095, 65535] {
        let samples = Vec::from_iter((0..=greatest).map(f64::from));
        let written = Vec::from_iter(samples.iter().map(f64::to_string)).join(" ");
        let file = format!("P2 {} 1 {greatest} {written}\n", samples.len());
        let keys = format!("shape = [{}]", samples.len());
        assert_eq!(read("x.pgm", file.as_bytes(), &keys), Ok(samples));
    }
}

#[test]
fn a_grey_picture_gains_channels_only_where_the_shape_shows_them() {
    let file = b"P2 2 1 255 7 8\n";
    let with_alpha = vec![7.0, 255.0, 8.0, 255.0];
    assert_eq!(read("x.pgm", file, "shape = [1, 2, 2]"), Ok(with_alpha));
    let refusal = read("x.pgm", file, "shape = [4]").unwrap_err();
    assert!(refusal.contains("has the shape"), "{refusal}");
}

#[test]
fn a_file_that_does_not_suit_its_input_is_refused() {
    let translucent = png([[1, 2, 3, 9], [4, 5, 6, 255]]);
    let huge = "(99999999999, 99999999999)";
    let refusals = [
        read("x.png", &translucent, "shape = [1, 2, 3]"),
        read("x.png", &translucent, "shape = [2, 2, 4]"),
        read("x.png", &translucent[..60], "shape = [1, 2, 4]"),
        read(
            "x.png",
            b"version https://git-lfs.github.com/spec/v1",
            "shape = [1]",
        ),
        read(
            "x.npy",
            &npy("|u1", false, "(3, 2)", &[0; 6]),
            "shape = [2, 3]",
        ),
        read(
            "x.npy",
            &npy("|u1", false, "(2, 3)", &[0; 5]),
            "shape = [2, 3]",
        ),
        read("x.npy", &npy("|u1", false, huge, &[]), "shape = [2]"),
        read(
            "x.npy",
            &npy("|u1", false, "(1,)", &[200]),
            "shape = [1], type = 'i8'",
        ),
        read("x.npy", &npy("<c8", false, "(1,)", &[0; 8]), "shape = [1]"),
        read("x.npy", b"", "shape = [1]"),
        read("x.csv", b"1,2\n", "shape = [2]"),
    ];
    assert_snapshot!(refusals.map(Result::unwrap_err).join("\n"));
}

#[test]
fn a_file_over_the_limit_is_refused_unread() {
    let folder = TempDir::new().unwrap();
    let sparse = fs::File::create(folder.path().join("x.bin")).unwrap();
    sparse.set_len(1 << 40).unwrap();
    let refusal = read_in(&folder, "x.bin", "shape = [1]").unwrap_err();
    assert_eq!(refusal, "`x.bin` is over the limit of 512 MiB");
}
