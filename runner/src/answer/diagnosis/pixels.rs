//! Sees a picture as a matrix of pixels, and not as a long list of their channels.

use crate::formula::DeclaredArray;

/// A last axis of at most so many elements, after two longer ones, holds a pixel's channels.
const MOST_CHANNELS: usize = 4;

/// The rows and columns of a picture, with the pixels that have a faulty channel.
pub(super) struct FaultyPixels {
    pub matrix: DeclaredArray,
    pub is_faulty: Vec<bool>,
}

impl FaultyPixels {
    /// There are none if `array` is no picture. Nor are there if a single channel is faulty, since
    /// that tells more.
    pub fn of(is_faulty: &[bool], array: &DeclaredArray) -> Option<Self> {
        let [rows, columns, channels @ 2..=MOST_CHANNELS] = array.shape[..] else {
            return None;
        };
        let pixels = || is_faulty.chunks(channels);
        let faulty_channels = (0..channels).filter(|&channel| pixels().any(|it| it[channel]));
        if rows.min(columns) <= channels || faulty_channels.count() < 2 {
            return None;
        }
        Some(Self {
            matrix: DeclaredArray {
                shape: vec![rows, columns],
                ..array.clone()
            },
            is_faulty: pixels().map(|pixel| pixel.contains(&true)).collect(),
        })
    }
}
