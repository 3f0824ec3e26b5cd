//! Turns the host's address of a PyTorch tensor into its device address.

use std::collections::BTreeMap;

use super::abi::PitchedSpan;

/// Where the bytes of each tensor really are.
#[derive(Default)]
pub struct HostAliases {
    /// The size and the device address of each, by its address on the host.
    by_host_address: BTreeMap<u64, (u64, u64)>,
    /// A C++ extension is loaded, which gets a tensor's address on the host from PyTorch.
    pub are_translated: bool,
}

impl HostAliases {
    /// Notes that the `bytes` at `on_host` are those at the device address `on_device`.
    pub fn add(&mut self, on_host: u64, bytes: u64, on_device: u64) {
        self.by_host_address.insert(on_host, (bytes, on_device));
    }

    /// Forgets the tensor at the device address `on_device`.
    pub fn remove(&mut self, on_device: u64) {
        self.by_host_address.retain(|_, (_, it)| *it != on_device);
    }

    /// The device address that the program means by `address`, which may be just past a tensor.
    pub fn translate(&self, address: u64) -> u64 {
        match self.by_host_address.range(..=address).next_back() {
            Some((start, (bytes, on_device)))
                if self.are_translated && address - start <= *bytes =>
            {
                on_device + (address - start)
            }
            _ => address,
        }
    }

    /// The same span, at the address that [`Self::translate`] gives.
    pub fn translate_span(&self, span: PitchedSpan) -> PitchedSpan {
        let address = self.translate(span.address);
        PitchedSpan { address, ..span }
    }

    /// Translates each aligned word of a kernel's arguments, since a struct may hold a pointer.
    pub fn translate_arguments(&self, arguments: &mut [u8]) {
        let (words, _) = arguments.as_chunks_mut();
        for word in words {
            *word = self.translate(u64::from_le_bytes(*word)).to_le_bytes();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_address_in_a_tensor_is_translated_and_only_for_an_extension() {
        let mut aliases = HostAliases::default();
        aliases.add(1000, 16, 5000);
        assert_eq!(aliases.translate(1000), 1000);

        aliases.are_translated = true;
        for (address, expected) in [(999, 999), (1000, 5000), (1016, 5016), (1017, 1017)] {
            assert_eq!(aliases.translate(address), expected);
        }
    }
}
