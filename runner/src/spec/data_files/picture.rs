//! Reads PNG, JPEG, PPM and PGM pictures. An error is the reason why one cannot be read.
//!
//! Editors add an alpha channel or colour without being asked. So a picture may be read with any
//! number of channels, as long as nothing that it shows is lost.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageReader};

use crate::array::{Array, ElementType};

/// Grey; grey and alpha; red, green and blue; and those with alpha.
const CHANNEL_COUNTS: [usize; 4] = [1, 2, 3, 4];

/// The shapes in which the picture in `file` can be read, with its own first.
pub fn shapes(file: &[u8]) -> Result<Vec<Vec<usize>>, String> {
    let decoder = reader(file)?.into_decoder();
    let decoder = decoder.map_err(|error| error.to_string())?;
    let (width, height) = decoder.dimensions();
    let own_channels = usize::from(decoder.color_type().channel_count());

    let channel_counts = [own_channels].into_iter().chain(CHANNEL_COUNTS);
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
    Ok(Array::from_bytes(element, converted.as_bytes()))
}

fn reader(file: &[u8]) -> Result<ImageReader<Cursor<&[u8]>>, String> {
    let reader = ImageReader::new(Cursor::new(file)).with_guessed_format();
    reader.map_err(|error| error.to_string())
}
