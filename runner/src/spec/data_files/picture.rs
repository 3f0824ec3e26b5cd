//! Reads PNG, JPEG, PPM and PGM pictures. An error is the reason why one cannot be read.
//!
//! Editors add an alpha channel or colour without being asked. So a picture may be read with any
//! number of channels, as long as nothing that it shows is lost.

use std::io::Cursor;

use image::codecs::pnm::PnmDecoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use crate::array::{Array, ElementType, Number};

/// Grey; grey and alpha; red, green and blue; and those with alpha.
const CHANNEL_COUNTS: [usize; 4] = [1, 2, 3, 4];
/// Where a PNG file has its bits per sample, which its colour type follows.
const PNG_DEPTH_OFFSET: usize = 24;
const PNG_GREY: u8 = 0;

/// The shapes in which the picture in `file` can be read, with its own first. For an input that
/// `is_flat`, a grey picture gains no channels, or it would pass for one of four times its size.
pub fn shapes(file: &[u8], is_flat: bool) -> Result<Vec<Vec<usize>>, String> {
    let decoder = reader(file)?.into_decoder();
    let decoder = decoder.map_err(|error| error.to_string())?;
    let (width, height) = decoder.dimensions();
    let own_channels = usize::from(decoder.color_type().channel_count());

    let may_gain = !is_flat || decoder.color_type().has_color();
    let channel_counts = [own_channels].into_iter().chain(CHANNEL_COUNTS);
    let channel_counts = channel_counts.filter(|&count| may_gain || count <= own_channels);
    let shape = |channels| vec![height as usize, width as usize, channels];
    Ok(channel_counts.map(shape).collect())
}

/// The picture in `file`, row by row, with as many channels as make `count` samples.
pub fn decode(file: &[u8], count: usize) -> Result<Array, String> {
    let picture = reader(file)?.decode().map_err(|error| error.to_string())?;
    let pixels = picture.width() as usize * picture.height() as usize;
    let channels = count / pixels.max(1);
    let color = picture.color();
    let has_16_bits = color.bytes_per_pixel() > color.channel_count();

    let converted: DynamicImage = match (channels, has_16_bits) {
        (1, false) => picture.to_luma8().into(),
        (1, true) => picture.to_luma16().into(),
        (2, false) => picture.to_luma_alpha8().into(),
        (2, true) => picture.to_luma_alpha16().into(),
        (3, false) => picture.to_rgb8().into(),
        (3, true) => picture.to_rgb16().into(),
        (_, false) => picture.to_rgba8().into(),
        (_, true) => picture.to_rgba16().into(),
    };
    if converted.color() != color && converted.to_rgba16() != picture.to_rgba16() {
        let own = color.channel_count();
        return Err(format!(
            "it has {own} channels, and {channels} would lose its colour or its transparency"
        ));
    }
    let element = if has_16_bits {
        ElementType::U16
    } else {
        ElementType::U8
    };
    let samples = Array::from_bytes(element, converted.as_bytes());
    Ok(match greatest_sample(file)? {
        Some(greatest) => scaled_back(&samples, greatest),
        None => samples,
    })
}

/// The sample that stands for white, if the file states one.
fn greatest_sample(file: &[u8]) -> Result<Option<u32>, String> {
    match (reader(file)?.format(), file.get(PNG_DEPTH_OFFSET..)) {
        (Some(ImageFormat::Pnm), _) => {
            let decoder = PnmDecoder::new(file).map_err(|error| error.to_string())?;
            Ok(Some(decoder.header().maximal_sample()))
        }
        (Some(ImageFormat::Png), Some(&[depth, PNG_GREY, ..])) => Ok(Some((1 << depth) - 1)),
        _ => Ok(None),
    }
}

/// The decoder stretches samples over their whole type, which would change a 12-bit scan or a mask.
fn scaled_back(samples: &Array, greatest: u32) -> Array {
    let element = samples.element();
    let factor = f64::from(greatest) / *element.integer_range().end() as f64;
    let stored = |at| (samples.number(at).to_f64() * factor).round() as i128;
    let lanes = (0..samples.len()).map(|at| element.lane(Number::Integer(stored(at))));
    Array::from_values(element, &lanes.collect::<Vec<_>>())
}

fn reader(file: &[u8]) -> Result<ImageReader<Cursor<&[u8]>>, String> {
    let reader = ImageReader::new(Cursor::new(file)).with_guessed_format();
    reader.map_err(|error| error.to_string())
}
