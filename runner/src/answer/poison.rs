//! Poison: the value that outputs and guard zones hold until something writes them.

use crate::array::ElementType;

/// How far apart the poisons of neighbouring slots are: more than a round has calls.
const SLOT_STRIDE: u64 = 11;

/// The bytes of one poisoned element, for the array in `slot` of the call with the number `call`.
///
/// Poison differs from call to call and from array to array, and owes nothing to the expected
/// values. In a floating-point type it is a NaN that no arithmetic makes by itself.
pub fn poison(element: ElementType, seed: u64, call: usize, slot: usize) -> Vec<u8> {
    let hash = blake3::hash(format!("poison\n{seed}").as_bytes());
    let start = bytemuck::pod_read_unaligned::<u64>(&hash.as_bytes()[..8]) >> 1;
    let mixed = start + SLOT_STRIDE * slot as u64 + call as u64;
    let bits = match element.fraction_bits() {
        Some(fraction_bits) => quiet_nan(fraction_bits, mixed),
        None => unlikely_integer(mixed),
    };
    bits.to_le_bytes()[..element.size()].to_vec()
}

/// The payload is neither all zeros nor all ones, as those of computed NaNs are.
fn quiet_nan(fraction_bits: u32, mixed: u64) -> u64 {
    let payload_bits = fraction_bits - 1;
    let payload = 1 + mixed % ((1 << payload_bits) - 2);
    u64::MAX << payload_bits | payload
}

/// In no width is it 0 or -1, which code may well write by mistake.
fn unlikely_integer(mixed: u64) -> u64 {
    let low_byte = 1 + mixed % 253;
    mixed & !0xff | low_byte
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::array::Array;

    #[test]
    fn poison_is_nan_and_differs_between_calls_and_neighbours() {
        for element in ElementType::ALL {
            for seed in 0..300 {
                let first = poison(element, seed, 0, 0);
                assert_ne!(first, poison(element, seed, 1, 0));
                assert_ne!(first, poison(element, seed, 0, 1));
                let mut array = Array::zeroed(element, 1);
                array.bytes_mut().copy_from_slice(&first);
                assert!(element.is_integer() || array.get(0).is_nan());
            }
        }
    }
}
