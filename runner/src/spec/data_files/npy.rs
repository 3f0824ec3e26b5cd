//! Reads NumPy's `.npy` files. An error is the reason why one cannot be read.

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use crate::array::{Array, ElementType, coordinates};

/// The shape of the array in `file`.
pub fn shape(mut file: &[u8]) -> Result<Vec<usize>, String> {
    let header = NpyHeader::from_reader(&mut file).map_err(|error| error.to_string())?;
    Ok(shape_of(&header))
}

/// The array in `file`, row by row and in its own type.
pub fn decode(mut file: &[u8]) -> Result<Array, String> {
    let header = NpyHeader::from_reader(&mut file).map_err(|error| error.to_string())?;
    let dtype = header.dtype();
    let Some((element, endianness)) = element_type(&dtype) else {
        let dtype = dtype.descr();
        return Err(format!("the runner has no type for its {dtype}"));
    };
    let shape = shape_of(&header);
    let length = shape.iter().product::<usize>() * element.size();
    let Some(stored) = file.get(..length) else {
        return Err("it ends before its last element".into());
    };

    let mut array = Array::from_bytes(element, stored);
    let size = element.size();
    if header.order() == Order::Fortran {
        for (at, bytes) in array.bytes_mut().chunks_mut(size).enumerate() {
            bytes.copy_from_slice(&stored[column_major(at, &shape) * size..][..size]);
        }
    }
    if endianness == Endianness::Big {
        array.bytes_mut().chunks_mut(size).for_each(<[u8]>::reverse);
    }
    Ok(array)
}

fn shape_of(header: &NpyHeader) -> Vec<usize> {
    let extents = header.shape().iter();
    extents.map(|&extent| extent as usize).collect()
}

fn element_type(dtype: &DType) -> Option<(ElementType, Endianness)> {
    let DType::Plain(plain) = dtype else {
        return None;
    };
    let letter = match plain.type_char() {
        TypeChar::Int => 'i',
        TypeChar::Uint | TypeChar::Bool => 'u',
        TypeChar::Float => 'f',
        _ => return None,
    };
    let element = ElementType::named(&format!("{letter}{}", 8 * plain.size_field()))?;
    Some((element, plain.endianness()))
}

/// Where Fortran's order keeps the element whose row-major index is `at`.
fn column_major(at: usize, shape: &[usize]) -> usize {
    let axes = coordinates(at, shape).into_iter().zip(shape).rev();
    axes.fold(0, |index, (coordinate, extent)| index * extent + coordinate)
}
